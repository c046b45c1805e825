#include "core/base/text_file.h"

#include "core/base/error.h"
#include "core/base/text.h"

namespace steward {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kZeroWidthSpace = "\xE2\x80\x8B";

}  // namespace

std::string_view invisible_mistake_in(std::string_view text) {
  if (text.find(kNoBreakSpace) != std::string_view::npos)
    return "a no-break space (U+00A0); replace it with an ordinary space";
  if (text.find(kZeroWidthSpace) != std::string_view::npos)
    return "a zero-width space (U+200B), which editors do not show; type the line again";
  while (const size_t length = utf8_length(text)) text.remove_prefix(length);
  return text.empty() ? "" : "this line is not UTF-8; save the file as UTF-8";
}

TextFile TextFile::decode(std::string path, std::string_view bytes) {
  TextFile file = decode_for_shell(std::move(path), bytes);
  for (int number = 1; const std::string_view line : lines_of(file.text)) {
    const std::string_view mistake =
        contains(line, '\r')
            ? "a carriage return inside a line; save the file with LF or CRLF line ends"
            : invisible_mistake_in(line.substr(0, line.find('#')));
    if (!mistake.empty()) throw Error("{}:{}: {}", file.path, number, mistake);
    ++number;
  }
  // Text that is pasted from another file can bring its mark into the middle of a line.
  file.text = replaced(file.text, kByteOrderMark, "");
  return file;
}

TextFile TextFile::decode_for_shell(std::string path, std::string_view bytes) {
  if (const size_t nul = bytes.find('\0'); nul != std::string_view::npos) {
    throw Error("{}:{}: a NUL byte, so the file is UTF-16 or not text; save it as UTF-8", path,
                std::ranges::count(bytes.substr(0, nul), '\n') + 1);
  }
  std::string text;
  text.reserve(bytes.size());
  for (std::string_view line : fields_of(bytes, '\n')) {
    // In concatenated files, any line can start with a byte-order mark.
    while (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    text.append(line.substr(0, line.find_last_not_of('\r') + 1)).append("\n");
  }
  text.pop_back();
  if (text.find('\n') == std::string::npos && text.find('\r') != std::string::npos)
    throw Error("{}:1: the lines end in CR only; save the file with LF or CRLF line ends", path);
  return {std::move(path), std::move(text)};
}

std::vector<ListEntry> parse_list(const TextFile& file, std::string_view example) {
  std::vector<ListEntry> entries;
  for (int number = 0; const std::string_view whole : lines_of(file.text)) {
    ++number;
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
