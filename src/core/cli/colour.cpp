#include "core/cli/colour.h"

#include <unistd.h>

#include "core/base/error.h"
#include "core/os/environment.h"

namespace steward::cli {

bool is_terminal(int stream) {
  return isatty(stream) != 0 && environment_or("TERM", "dumb") != "dumb";
}

Palette Palette::for_stdout() {
  return {is_terminal(STDOUT_FILENO) && environment_or("NO_COLOR", "").empty()};
}

std::string Palette::operator()(Colour colour, std::string_view text) const {
  if (!is_on || colour == Colour::plain) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

}  // namespace steward::cli
