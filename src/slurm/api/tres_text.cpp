#include "slurm/api/tres_text.h"

#include <cmath>

#include "core/base/size.h"
#include "core/base/text.h"

namespace steward::slurm {

std::string_view value_in(const char* list, std::string_view name) {
  for (std::string_view rest = list == nullptr ? "" : list; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    if (item.starts_with(name) && item.substr(name.size()).starts_with('='))
      return item.substr(name.size() + 1);
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
  }
  return {};
}

Number to_count(std::string_view value) {
  constexpr uint64_t kNoValue = 0xfffffffe;
  const Number count = parse_number(value);
  return count == kNoValue || count >= uint64_t{1} << 62 ? std::nullopt : count;
}

Number to_size(std::string_view value, char unit) {
  const auto bytes = parse_size(value, unit);
  return bytes ? Number(std::llround(*bytes)) : std::nullopt;
}

uint64_t gpus_in(const char* list) {
  if (list == nullptr || std::string_view(list).find("gres/gpu") == std::string_view::npos)
    return 0;
  uint64_t of_types = 0;
  for (const std::string_view item : split(list, ",")) {
    if (item.starts_with("gres/gpu:"))
      of_types += to_count(item.substr(item.find('=') + 1)).value_or(0);
  }
  return to_count(value_in(list, "gres/gpu")).value_or(of_types);
}

}  // namespace steward::slurm
