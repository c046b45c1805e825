#include "core/base/markup.h"

#include "core/base/text.h"

namespace steward {
namespace {

std::string markup_line(std::string_view line) {
  std::string xml;
  for (const char letter : printable(line)) {
    switch (letter) {
      case '<': xml += "&lt;"; break;
      case '>': xml += "&gt;"; break;
      case '&': xml += "&amp;"; break;
      case '"': xml += "&quot;"; break;
      default: xml += letter;
    }
    // XML has no way to write U+FFFE and U+FFFF.
    if (xml.ends_with("\xEF\xBF\xBE") || xml.ends_with("\xEF\xBF\xBF")) xml.back() = '\xBD';
  }
  return xml;
}

}  // namespace

std::string markup_text(std::string_view text) {
  Strings lines;
  for (const std::string_view line : lines_of(text)) lines.push_back(markup_line(line));
  return join(lines, "\n");
}

}  // namespace steward
