#include "server/billing/times.h"

#include <ctime>

#include "core/base/text.h"

namespace steward::billing {

std::string exact_time_text(UnixTime time) {
  const auto seconds = static_cast<time_t>(time);
  std::tm fields{};
  localtime_r(&seconds, &fields);
  const int64_t minutes = std::abs(fields.tm_gmtoff) / 60;
  return fmt::format("{}{}{:02}:{:02}", time_text(time), fields.tm_gmtoff < 0 ? '-' : '+',
                     minutes / 60, minutes % 60);
}

}  // namespace steward::billing
