#include "node/scratch/scratch.h"

#include <fcntl.h>
#include <unistd.h>

#include <sys/statvfs.h>

#include <thread>

#include "core/base/duration.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/os/random.h"
#include "node/scratch/removal.h"

namespace steward::node {
namespace {

constexpr const char* kOwnDirectory = ".steward";
constexpr const char* kDirectoryNote = "folder";
constexpr const char* kPlanNote = "plan";
constexpr const char* kLeaving = "leaving";

/// Renames an entry that blocks a name. Steward did not create the entry, so it must not delete it.
void move_aside(const Directory& parent, const std::string& name) {
  const std::string aside = fmt::format("{}.in-the-way.{}", name, random_token());
  if (renameat(parent.fd(), name.c_str(), parent.fd(), aside.c_str()) < 0 && errno != ENOENT)
    throw UserCausedError("{}/{} is in the way: {}", parent.path(), name, errno_text(errno));
  log::error("{}/{} was in the way, and is now {}", parent.path(), name, aside);
}

Directory own_directory(const Directory& base) {
  for (int tries = 0; tries < 3; ++tries) {
    base.make(kOwnDirectory);
    struct stat found{};
    fstatat(base.fd(), kOwnDirectory, &found, AT_SYMLINK_NOFOLLOW);
    std::optional<Directory> directory =
        found.st_uid == geteuid() ? base.open(kOwnDirectory) : std::nullopt;
    if (directory && directory->status().st_uid == geteuid() &&
        (directory->status().st_mode & 022) == 0)
      return *std::move(directory);
    // This happens on a file server that maps root to nobody.
    if (tries == 0 && found.st_uid != geteuid() && (base.status().st_mode & 022) == 0) break;
    move_aside(base, kOwnDirectory);
  }
  throw UserCausedError("{}/{} must be owned by root and writable only by root", base.path(),
                        kOwnDirectory);
}

/// The name must be the same in every build, because nodes that share a base must agree on it.
std::string record_name_for(const Job& job, std::string_view path) {
  return fmt::format("{}-{:016x}", job.id, stable_hash(path));
}

uint32_t first_number(std::string_view name) {
  return static_cast<uint32_t>(parse_number(name.substr(0, name.find('-'))).value_or(0));
}

struct Claim {
  std::string run;
  time_t keep_until = 0;
  bool is_for_failure = false;

  std::string text() const {
    return fmt::format("{} {} {}", run, keep_until, is_for_failure ? "failed" : "-");
  }
  static std::optional<Claim> from(const std::string& text) {
    const std::vector<std::string_view> words = split(text, " ");
    if (words.size() != 3 || !parse_number(words[1])) return std::nullopt;
    return Claim{std::string(words[0]), static_cast<time_t>(*parse_number(words[1])),
                 words[2] == "failed"};
  }
};

/// What a record's `folder` note says.
struct MadeDirectory {
  std::string run;
  uint64_t inode = 0;
  std::string path;

  static std::optional<MadeDirectory> from(const std::string& note) {
    const std::vector<std::string_view> words = split(note, " ");
    if (words.size() < 3) return std::nullopt;
    return MadeDirectory{std::string(words[0]), parse_number(words[1]).value_or(0),
                         note.substr(words[0].size() + words[1].size() + 2)};
  }

  bool is_at(const Directory& parent, const std::string& name) const {
    struct stat found{};
    return fstatat(parent.fd(), name.c_str(), &found, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(found.st_mode) && found.st_ino == inode &&
           run.ends_with(fmt::format("-{}", found.st_uid));
  }
};

/// Moves the directory into its record. An empty directory, or one that cannot be moved, is removed
/// in place.
void set_aside(const MadeDirectory& made, const Directory& parent, const Directory& record) {
  const std::string name(name_in(made.path));
  if (!made.is_at(parent, name)) {
    if (faccessat(parent.fd(), name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
      log::error("{}/{} is not removed, because it is no longer the directory that Steward created",
                 parent.path(), name);
    return;
  }
  if (parent.remove_if_empty(name) ||
      renameat(parent.fd(), name.c_str(), record.fd(), kLeaving) == 0)
    return;
  const int cause = errno;
  // The user's directory is a file system, or a project, of its own.
  const std::optional<Directory> directory = cause == EXDEV ? parent.open(name) : std::nullopt;
  if (!directory) throw Error("cannot set {}/{} aside: {}", parent.path(), name, errno_text(cause));
  if (directory->status().st_ino == made.inode && remove_contents(*directory))
    parent.remove_if_empty(name);
}

/// Waits while another node of the job creates the directory on a shared base.
void await_directory(const Directory& record, const std::string& run, const TimeSource& time) {
  using namespace std::chrono_literals;
  for (const auto deadline = time.steady() + 60s; time.steady() < deadline;
       std::this_thread::sleep_for(10ms)) {
    record.list();  // This makes an NFS client refresh its cache.
    const std::string note = record.read_note(kDirectoryNote);
    if (note == run + " none") break;
    if (note.starts_with(run + ' ')) return;
  }
  throw UserCausedError("another node of the job could not create the directory");
}

/// Creates one level of the path, for the user or readable by all. Nullopt if the name is taken.
std::optional<Directory> make_level(const Directory& parent, const ScratchPattern::Level& level,
                                    const Job& job) {
  if (!parent.make(level.name)) return std::nullopt;
  std::optional<Directory> made = parent.open(level.name);
  // A user who can write in the parent may have replaced the new directory.
  if (!made || made->status().st_uid != geteuid() || !made->list().empty())
    throw UserCausedError("{}/{} was replaced while it was being created", parent.path(),
                          level.name);
  checked(fchmod(made->fd(), level.belongs_to_user ? 0700 : 0755), "cannot set the mode of",
          made->path());
  if (level.belongs_to_user && fchown(made->fd(), job.uid, job.gid) < 0) {
    const int cause = errno;
    parent.remove_if_empty(level.name);
    if (cause == EDQUOT)
      throw UserCausedError("{} is over their quota in {}", job.user, parent.path());
    throw Error("cannot give {} to {}: {}", made->path(), job.user, errno_text(cause));
  }
  return made;
}

Directory enter_level(const Directory& parent, const ScratchPattern::Level& level, const Job& job) {
  std::optional<Directory> directory = make_level(parent, level, job);
  if (!directory) directory = parent.open(level.name);
  if (!directory ||
      (directory->status().st_uid != job.uid && directory->status().st_uid != geteuid()))
    throw UserCausedError("{}/{} must be a directory owned by {} or root, and not a link",
                          parent.path(), level.name, job.user);
  return *std::move(directory);
}

}  // namespace

ScratchArea::ScratchArea(const std::string& base, std::string node, const ScratchContext& context)
    : context_(context),
      base_(Directory::at(base)),
      node_(std::move(node)),
      own_(own_directory(base_)),
      jobs_(own_.enter("jobs")),
      claims_(own_.enter("nodes").enter(node_)),
      trash_(own_.enter("trash").enter(node_)) {}

bool ScratchArea::is_in_use(const std::string& base) {
  return file_exists(base + '/' + kOwnDirectory);
}

void ScratchArea::create(const ScratchPattern& pattern, const Job& job) {
  const std::string name = record_name_for(job, pattern.path(job).substr(pattern.base().size()));
  const std::string run = fmt::format("{}-{}", job.restarts, job.uid);
  if (const auto earlier = Claim::from(claims_.read_note(name))) release_claim(name, earlier->run);
  claims_.write_note(name, Claim{run}.text());

  const Directory record = jobs_.enter(name);
  const bool is_first = record.make(run);
  record.enter(run).make(node_);
  if (!is_first) {
    await_directory(record, run, context_.time);
    return;
  }
  try {
    discard_directory(record);  // An earlier run leaves one if one of its nodes died.
    make_directory(record, run, pattern, job);
  } catch (const Error&) {
    record.write_note(kDirectoryNote, run + " none");
    throw;
  }
  empty_trash();
}

void ScratchArea::make_directory(const Directory& record, const std::string& run,
                                 const ScratchPattern& pattern, const Job& job) {
  std::vector<ScratchPattern::Level> levels = pattern.levels(job);
  const ScratchPattern::Level last = levels.back();
  levels.pop_back();
  std::optional<Directory> above;
  try {
    for (const ScratchPattern::Level& level : levels)
      above = enter_level(above ? *above : base_, level, job);
    const Directory& parent = above ? *above : base_;
    const std::string path =
        fmt::format("{}/{}", parent.path(), last.name).substr(base_.path().size() + 1);
    record.write_note(kPlanNote, path);
    std::optional<Directory> directory = make_level(parent, last, job);
    if (!directory) {
      move_aside(parent, last.name);
      directory = make_level(parent, last, job);
    }
    if (!directory) throw UserCausedError("{} is in the way", pattern.path(job));
    record.write_note(kDirectoryNote,
                      fmt::format("{} {} {}", run, directory->status().st_ino, path));
    record.remove_note(kPlanNote);
  } catch (const Error& error) {
    // In a directory of their own, a user can bring about any failure.
    if (above && above->status().st_uid == job.uid) throw UserCausedError("{}", error.what());
    throw;
  }
}

std::optional<Directory> ScratchArea::parent_of(std::string_view path) const {
  std::vector<std::string_view> names = split(path, "/");
  names.pop_back();
  std::optional<Directory> parent = base_.open(".");
  for (const std::string_view name : names)
    parent = parent ? parent->open(std::string(name)) : std::nullopt;
  return parent;
}

void ScratchArea::discard_directory(const Directory& record) {
  // No job has used a directory that was planned but never recorded.
  if (const std::string plan = record.read_note(kPlanNote); !plan.empty()) {
    if (const auto parent = parent_of(plan)) parent->remove_if_empty(std::string(name_in(plan)));
  }
  record.remove_note(kPlanNote);
  if (const auto made = MadeDirectory::from(record.read_note(kDirectoryNote))) {
    const std::optional<Directory> parent = parent_of(made->path);
    const std::string name(name_in(made->path));
    if (parent) set_aside(*made, *parent, record);
    // The user could replace the directory until it was moved out of their reach, so it is compared
    // again.
    if (made->is_at(record, kLeaving)) {
      checked(renameat(record.fd(), kLeaving, trash_.fd(), random_token().c_str()),
              "cannot move scratch to", trash_.path());
    } else if (parent) {
      renameat(record.fd(), kLeaving, parent->fd(), name.c_str());
    }
  }
  record.remove_note(kDirectoryNote);
}

void ScratchArea::release_claim(const std::string& record_name, const std::string& run) {
  if (const std::optional<Directory> record = jobs_.open(record_name)) {
    if (const std::optional<Directory> claims = record->open(run)) claims->remove_if_empty(node_);
    const bool is_last = record->remove_if_empty(run);
    const std::string note = record->read_note(kDirectoryNote);
    // Without a note, the run that was creating the directory has died, unless another run is
    // creating it now.
    const auto is_run = [](const std::string& name) { return name.find('-') != std::string::npos; };
    if (is_last && (note.starts_with(run + ' ') ||
                    (note.empty() && std::ranges::none_of(record->list(), is_run))))
      discard_directory(*record);
    jobs_.remove_if_empty(record_name);
  }
  claims_.remove_note(record_name);
}

void ScratchArea::release(uint32_t job_id, time_t keep_until) {
  for (const std::string& name : claims_.list()) {
    const std::optional<Claim> claim =
        first_number(name) == job_id ? Claim::from(claims_.read_note(name)) : std::nullopt;
    if (claim && (keep_until == 0 || !has_enough_free_space())) {
      release_claim(name, claim->run);
    } else if (claim) {
      claims_.write_note(name, Claim{claim->run, keep_until, true}.text());
    }
  }
  empty_trash();
}

std::vector<uint32_t> ScratchArea::sweep(const Expiry& expiry_of) {
  std::vector<uint32_t> jobs;
  for (const std::string& name : claims_.list()) {
    const std::optional<Claim> claim = Claim::from(claims_.read_note(name));
    if (!claim || first_number(name) == 0) continue;
    const time_t expiry = claim->keep_until != 0
                              ? claim->keep_until
                              : expiry_of(first_number(name), first_number(claim->run));
    // The query takes time, and a requeued job may have started here again meanwhile.
    if (expiry == 0 || claims_.read_note(name) != claim->text()) continue;
    try {
      if (context_.time.now() >= expiry || (claim->is_for_failure && !has_enough_free_space())) {
        release_claim(name, claim->run);
        jobs.push_back(first_number(name));
      } else if (claim->keep_until == 0) {
        claims_.write_note(name, Claim{claim->run, expiry}.text());
      }
    } catch (const Error& error) {
      log::error("{}", error.what());
    }
  }
  empty_trash();
  return jobs;
}

bool ScratchArea::is_empty() const { return claims_.list().empty() && trash_.list().empty(); }

Strings ScratchArea::nodes() const { return own_.enter("nodes").list(); }

/// A job that fills the disk usually fails, and keeping its files would keep the node drained.
bool ScratchArea::has_enough_free_space() const {
  struct statvfs usage{};
  return fstatvfs(base_.fd(), &usage) == 0 &&
         usage.f_bavail >= usage.f_blocks / 100 * context_.min_free_percent &&
         usage.f_ffree >= usage.f_files / 100 * context_.min_free_percent;
}

void ScratchArea::empty_trash() const {
  if (!trash_.list().empty()) remove_contents_in_background(trash_);
}

}  // namespace steward::node
