#include "core/base/text_file.h"

#include <iconv.h>

#include "core/base/error.h"
#include "core/base/text.h"

namespace steward {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

/// What Notepad calls "Unicode", and PowerShell's `>` writes.
std::string from_utf16(const std::string& path, std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) throw Error("{}: save it as UTF-8", path);
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) throw Error("{}: broken UTF-16; save it as UTF-8", path);
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

TextFile TextFile::decode(std::string path, std::string_view bytes) {
  std::string converted;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    converted = from_utf16(path, std::string(bytes));
    bytes = converted;
  }
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    size_t length = 1;
    if (bytes[0] == '\0') {
      throw Error("{}:{}: a NUL byte; this is not a text file", path,
                  std::ranges::count(text, '\n') + 1);
    }
    if (bytes[0] == '\r') {
      text += '\n';
      length = bytes.starts_with("\r\n") ? 2 : 1;
    } else if (bytes.starts_with(kByteOrderMark)) {  // Also in mid-file, where files were joined.
      length = kByteOrderMark.size();
    } else if (bytes.starts_with(kNoBreakSpace)) {  // Pasted from a web page.
      text += ' ';
      length = kNoBreakSpace.size();
    } else {
      text += bytes[0];
    }
    bytes.remove_prefix(length);
  }
  return {std::move(path), std::move(text)};
}

TextFile TextFile::decode_for_shell(std::string path, std::string_view bytes) {
  const bool is_old_mac =
      bytes.find('\n') == std::string_view::npos && bytes.find('\r') != std::string_view::npos;
  if (is_old_mac || bytes.find('\0') != std::string_view::npos)
    return decode(std::move(path), bytes);
  std::string text;
  text.reserve(bytes.size());
  for (std::string_view line : fields_of(bytes, '\n')) {
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    text.append(line.substr(0, line.find_last_not_of('\r') + 1)).append("\n");
  }
  text.pop_back();
  return {std::move(path), std::move(text)};
}

std::vector<ListEntry> parse_list(const TextFile& file, std::string_view example) {
  std::vector<ListEntry> entries;
  std::string_view rest = file.text;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view whole = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(whole.size() + 1, rest.size()));
    const std::string_view line = trim(whole.substr(0, whole.find('#')));
    if (line.empty()) continue;

    std::string place = fmt::format("{}:{}", file.path, number);
    const size_t equals = line.find('=');
    const std::string_view name = trim(line.substr(0, equals));
    const std::string_view value =
        equals == std::string_view::npos ? "" : trim(line.substr(equals + 1));
    if (name.empty() || value.empty()) {
      throw Error("{}: expected a line like '{}', found {}", place, example, excerpt(line));
    }
    entries.push_back({std::string(name), std::string(value), std::move(place)});
  }
  return entries;
}

}  // namespace steward
