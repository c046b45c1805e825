// After the heading come the main file's path, each file's path and content, and an empty piece. A
// piece is its length on a line, its bytes and a newline, so any content survives and a person can
// still read it.
#include "core/config/last_good.h"

#include <iconv.h>

namespace steward {
namespace {

constexpr std::string_view kHeading = "steward last good policy, format 1\n";
constexpr size_t kLargestCopy = size_t{256} << 20;

void put(std::string& out, std::string_view piece) {
  out += fmt::format("{}\n{}\n", piece.size(), piece);
}

std::string take(std::string_view& rest, const std::string& path) {
  const size_t end = rest.find('\n');
  const auto length =
      end == std::string_view::npos ? std::nullopt : parse_number(rest.substr(0, end));
  if (!length || *length >= rest.size() - end - 1) throw Error("{} is damaged", path);
  const std::string_view piece = rest.substr(end + 1, *length);
  rest.remove_prefix(end + 1 + *length + 1);
  return std::string(piece);
}

/// Release 0.1.0 accepted files in UTF-16, and saved them as they were.
std::string from_utf16_if_marked(std::string bytes) {
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  checked(reinterpret_cast<intptr_t>(converter) == -1 ? -1 : 0, "cannot convert UTF-16");
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  return text.substr(0, text.size() - out_left);
}

}  // namespace

void save_last_good(const std::string& path, const ConfigFiles& files) {
  std::string out(kHeading);
  put(out, files.main_path());
  for (const auto& [name, content] : files.contents()) {
    put(out, name);
    put(out, content);
  }
  put(out, "");
  replace_file(path, out, 0600);
}

ConfigFiles read_last_good(const std::string& path) {
  const std::string bytes = read_file(path, kLargestCopy);
  if (!bytes.starts_with(kHeading)) throw Error("{} is not a saved configuration", path);
  std::string_view rest = std::string_view(bytes).substr(kHeading.size());
  std::string main_path = take(rest, path);
  ConfigFiles::Contents contents;
  for (std::string name = take(rest, path); !name.empty(); name = take(rest, path))
    contents[name] = from_utf16_if_marked(take(rest, path));
  return ConfigFiles(std::move(main_path), std::move(contents)).accepted_copy();
}

}  // namespace steward
