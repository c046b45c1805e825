// Single files: what they are, and what they hold.
#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <fstream>

#include "node/health/arguments.h"
#include "node/health/processes.h"

namespace steward::health {
namespace {

using Stat = struct stat;

/// Trims the line and removes backslashes, as `read` does in NHC.
std::string as_read(std::string_view line) {
  std::string text;
  line = trim(line);
  for (size_t i = 0; i < line.size(); ++i)
    text += line[i] == '\\' && i + 1 < line.size() ? line[++i] : line[i];
  return text;
}

void check_contents(Call& call) {
  if (call.words.size() < 2) throw Invalid("expected FILE MATCH...");
  const std::string& path = call.words[0];
  std::vector<Match> open(call.words.begin() + 1, call.words.end());
  call.arguments_are_valid();
  std::ifstream file(path);
  if (!file && is_file_system_fault(errno)) throw SystemError(errno, "cannot read", path);
  const std::string problem = file ? "" : errno_text(errno);
  size_t number = 0;
  for (std::string line; !open.empty() && std::getline(file, line);) {
    ++number;
    std::erase_if(open, [&, text = as_read(line)](const Match& match) {
      const bool is_found = match.finds(text);
      if (is_found && match.is_negated())
        throw Failure("{}:{} matches {}", path, number, match.pattern());
      return is_found;
    });
  }
  if (file.bad() && is_file_system_fault(errno)) throw SystemError(errno, "cannot read", path);
  for (const Match& match : open) {
    if (match.is_negated()) continue;
    if (!problem.empty()) throw Failure("cannot read {}: {}", path, problem);
    throw Failure("no line of {} matches {}", path, match.text());
  }
}

struct FileTest {
  char letter;
  std::string_view quality;
  bool (*holds)(const Stat&, const char* path);
};

template <mode_t kType>
bool is_type(const Stat& file, const char* /*path*/) {
  return (file.st_mode & S_IFMT) == kType;
}
template <mode_t kBit>
bool has_bit(const Stat& file, const char* /*path*/) {
  return (file.st_mode & kBit) != 0;
}
template <int kUse>
bool allows(const Stat& /*file*/, const char* path) {
  return faccessat(AT_FDCWD, path, kUse, AT_EACCESS) == 0;
}

constexpr std::array kFileTests{
    FileTest{'a', "there", allows<F_OK>},
    FileTest{'b', "a block device", is_type<S_IFBLK>},
    FileTest{'c', "a character device", is_type<S_IFCHR>},
    FileTest{'d', "a directory", is_type<S_IFDIR>},
    FileTest{'e', "there", allows<F_OK>},
    FileTest{'f', "a regular file", is_type<S_IFREG>},
    FileTest{'g', "setgid", has_bit<S_ISGID>},
    FileTest{'h', "a link", is_type<S_IFLNK>},
    FileTest{'k', "sticky", has_bit<S_ISVTX>},
    FileTest{'p', "a pipe", is_type<S_IFIFO>},
    FileTest{'r', "readable", allows<R_OK>},
    FileTest{'s', "non-empty", [](const Stat& file, const char*) { return file.st_size > 0; }},
    FileTest{'t', "a terminal", [](const Stat&, const char*) { return false; }},
    FileTest{'u', "setuid", has_bit<S_ISUID>},
    FileTest{'w', "writable", allows<W_OK>},
    FileTest{'x', "executable", allows<X_OK>},
    FileTest{'G', "owned by the check's group",
             [](const Stat& file, const char*) { return file.st_gid == getegid(); }},
    FileTest{'L', "a link", is_type<S_IFLNK>},
    FileTest{'N', "changed since it was read",
             [](const Stat& file, const char*) { return file.st_mtime > file.st_atime; }},
    FileTest{'O', "owned by the check's user",
             [](const Stat& file, const char*) { return file.st_uid == geteuid(); }},
    FileTest{'S', "a socket", is_type<S_IFSOCK>},
};

/// Returns why the test fails; empty if it passes.
std::string test_failure(const FileTest& test, const std::string& path) {
  Stat file{};
  if (fstatat(AT_FDCWD, path.c_str(), &file, test.quality == "a link" ? AT_SYMLINK_NOFOLLOW : 0) <
      0) {
    // A negated test fails too, so that a broken mount is not mistaken for a missing file.
    if (is_file_system_fault(errno)) throw Failure("{}: {}", path, errno_text(errno));
    return fmt::format("{}: {}", path, errno_text(errno));
  }
  return test.holds(file, path.c_str()) ? "" : fmt::format("{} is not {}", path, test.quality);
}

void check_test(Call& call) {
  std::vector<FileTest> tests;
  Strings paths;
  for (const std::string& word : call.words) {
    const auto* test =
        std::ranges::find(kFileTests, word.size() == 2 ? word[1] : '\0', &FileTest::letter);
    if (!word.starts_with('-')) {
      paths.push_back(word);
    } else if (test != kFileTests.end()) {
      tests.push_back(*test);
    } else if (word != "-!") {
      throw Invalid("there is no test {}", excerpt(word));
    }
  }
  if (tests.empty() || paths.empty()) throw Invalid("expected tests and files, as in -d -w /tmp");
  call.arguments_are_valid();
  const bool is_negated = contains(call.words, "-!");
  for (const FileTest& test : tests) {
    for (const std::string& path : paths) {
      const std::string found = test_failure(test, path);
      if (found.empty()) continue;
      if (is_negated) return;
      throw Failure("{}", found);
    }
  }
  if (is_negated) throw Failure("{} is {}", paths.back(), tests.back().quality);
}

void check_owners(const Arguments& arguments, const std::string& path, const Stat& file) {
  if (arguments.has('U') && Process::user_name(file.st_uid) != arguments.value('U'))
    throw Failure("{} belongs to {}, not {}", path, Process::user_name(file.st_uid),
                  arguments.value('U'));
  if (!arguments.has('G')) return;
  const group* found = getgrgid(file.st_gid);
  const std::string name = found == nullptr ? std::to_string(file.st_gid) : found->gr_name;
  if (name != arguments.value('G'))
    throw Failure("{} has the group {}, not {}", path, name, arguments.value('G'));
}

void check_numbers(const Arguments& arguments, const std::string& path, const Stat& file) {
  const auto wanted = [&](char letter) { return read_shell_number(arguments.value(letter)); };
  const auto require = [&](char letter, std::string_view what, uint64_t actual) {
    if (arguments.has(letter) && actual != wanted(letter))
      throw Failure("{} has the {} {}, not {}", path, what, actual, arguments.value(letter));
  };
  require('u', "uid", file.st_uid);
  require('g', "gid", file.st_gid);
  require('d', "device", file.st_dev);
  require('D', "device", file.st_dev);
  require('t', "major number", major(file.st_rdev));
  require('T', "minor number", minor(file.st_rdev));
  const mode_t mode = file.st_mode & 07777;
  if (arguments.has('m') && mode != wanted('m'))
    throw Failure("{} has the mode {:04o}, not {}{}", path, mode, arguments.value('m'),
                  arguments.value('m').starts_with('0') ? "" : " (which is octal only after a 0)");
  if (arguments.has('M') && (mode & wanted('M')) != wanted('M'))
    throw Failure("{} has the mode {:04o}, which lacks some of {:04o}", path, mode, wanted('M'));

  const auto require_age = [&](char newer, char older, std::string_view what, time_t when) {
    const time_t age = std::time(nullptr) - when;
    if ((arguments.has(newer) && std::cmp_greater(age, wanted(newer))) ||
        (arguments.has(older) && std::cmp_less_equal(age, wanted(older))))
      throw Failure("{} was {} {} s ago", path, what, age);
  };
  require_age('n', 'o', "written", file.st_mtime);
  require_age('N', 'O', "changed", file.st_ctime);
}

void check_stat(Call& call) {
  const Arguments arguments(call.words, "D:G:M:N:O:T:U:d:g:m:n:o:t:u:");
  if (arguments.rest().empty()) throw Invalid("no file is given");
  for (const char letter : std::string_view("DMNOTdgmnotu")) {
    if (arguments.has(letter)) read_shell_number(arguments.value(letter));
  }
  call.arguments_are_valid();
  for (const std::string& path : arguments.rest()) {
    Stat file{};
    if (lstat(path.c_str(), &file) < 0) throw Failure("{}: {}", path, errno_text(errno));
    check_numbers(arguments, path, file);
    check_owners(arguments, path, file);
  }
}

}  // namespace

extern const Family kFileChecks{
    {"check_file_contents", check_contents},
    {"check_file_stat", check_stat},
    {"check_file_test", check_test},
};

}  // namespace steward::health
