#include "core/config/bundle.h"

#include <charconv>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/os/environment.h"

namespace steward {
namespace {

constexpr std::string_view kBundleHeading =
    "# Steward bundle, format 1. Written by 'steward distribute'; do not edit it.\n";
constexpr std::string_view kFileStart = "# file ";
constexpr std::string_view kProgramStart = "# program ";
constexpr std::string_view kLineStart = "#|";

/// Slurm gives a meaning to a backslash, and stops reading at a NUL byte.
std::string percent_encoded(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '%' && byte != '\\';
    text += is_plain ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<uint8_t>(byte));
  }
  return text;
}

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (size_t mark = 0; (mark = text.find('%')) != std::string_view::npos;) {
    const std::string_view digits = text.substr(mark + 1, 2);
    uint8_t byte = 0;
    std::from_chars(digits.begin(), digits.end(), byte, 16);
    bytes.append(text.substr(0, mark)).push_back(static_cast<char>(byte));
    text.remove_prefix(mark + 1 + digits.size());
  }
  return bytes.append(text);
}

std::string last_line_for(std::string_view text) {
  return fmt::format("# end {:016x}\n", stable_hash(text));
}

}  // namespace

bool Bundle::can_hold(std::string_view name) {
  const std::vector<std::string_view> parts = fields_of(name, '/');
  return !name.empty() && name.find('\0') == std::string_view::npos && !contains(parts, "") &&
         !contains(parts, ".") && !contains(parts, "..");
}

std::string Bundle::text() const {
  std::string text(kBundleHeading);
  for (const auto& [name, file] : files) {
    text +=
        fmt::format("{}{}\n", file.is_program ? kProgramStart : kFileStart, percent_encoded(name));
    for (const std::string_view line : fields_of(file.bytes, '\n'))
      text += fmt::format("{}{}\n", kLineStart, percent_encoded(line));
  }
  return text + last_line_for(text);
}

Bundle Bundle::parse(std::string_view text, const std::string& path) {
  const std::string_view body = text.substr(0, text.size() - last_line_for("").size());
  if (!text.starts_with(kBundleHeading) || text.substr(body.size()) != last_line_for(body))
    throw Error("{} is incomplete or has been edited; run 'steward distribute' on the controller",
                path);
  Bundle bundle;
  File* file = nullptr;
  std::string_view separator;
  for (const std::string_view line :
       lines_of(body.substr(std::min(kBundleHeading.size(), body.size())))) {
    if (line.starts_with(kLineStart) && file != nullptr) {
      file->bytes.append(std::exchange(separator, "\n"))
          .append(percent_decoded(line.substr(kLineStart.size())));
      continue;
    }
    const std::string_view start = line.starts_with(kProgramStart) ? kProgramStart : kFileStart;
    const std::string name =
        line.starts_with(start) ? percent_decoded(line.substr(start.size())) : "";
    if (!can_hold(name)) throw Error("{} has the invalid line {}", path, excerpt(line));
    file = &(bundle.files[name] = {.is_program = start == kProgramStart});
    separator = "";
  }
  return bundle;
}

std::string unpacked_config_path() {
  const std::string state = environment_or("STEWARD_STATE", "/run/steward");
  const bool is_in_memory = state.starts_with("/run/") || state.starts_with("/var/run/");
  return (is_in_memory ? "/var/lib/steward-node" : state) + "/config/steward.yaml";
}

}  // namespace steward
