#include "core/cli/layout.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/os/environment.h"

namespace steward::cli {
namespace {

bool begins_character(char byte) { return (byte & 0xc0) != 0x80; }

}  // namespace

size_t width_of(std::string_view text) { return std::ranges::count_if(text, begins_character); }

std::string_view first_characters(std::string_view text, size_t count) {
  for (size_t end = 0; end < text.size(); ++end) {
    if (begins_character(text[end]) && count-- == 0) return text.substr(0, end);
  }
  return text;
}

std::string fitted(std::string_view text, FixedColumn column) {
  using enum FixedColumn::Fit;
  std::string shown = printable(text);
  if (column.fit == cut) shown.resize(first_characters(shown, column.width).size());
  const size_t padding = column.width - std::min(column.width, width_of(shown));
  size_t before = column.fit == right ? padding : 0;
  if (column.fit == centre) before = padding / 2;
  return shown.insert(0, before, ' ').append(padding - before, ' ');
}

std::string row_text(std::span<const FixedColumn> columns,
                     std::span<const std::string_view> cells) {
  std::string line;
  for (size_t i = 0; i < cells.size(); ++i)
    line.append(fitted(cells[i], columns[i])).append(columns[i].gap, ' ');
  line.resize(line.find_last_not_of(' ') + 1);
  return line + '\n';
}

size_t screen_width() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0) return size.ws_col;
  const uint64_t columns = parse_number(environment_or("COLUMNS", "")).value_or(0);
  return columns == 0 ? 80 : columns;
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size())
    throw SystemError(errno, "cannot write to stdout", "");
}

void flush() { checked(std::fflush(stdout), "cannot write to stdout"); }

}  // namespace steward::cli
