// The keys `date`, `weekday` and `hour`, which match the time of the request.
#include <climits>

#include "core/base/calendar.h"
#include "policy/engine/key_test.h"

namespace steward::policy {
namespace {

constexpr int kMinutesOfDay = 24 * 60;
constexpr std::array<std::string_view, 7> kWeekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};

/// Both ends belong to it. If the first is the larger, it goes on over the end of a day or a week.
struct Span {
  int first;
  int last;

  bool has(int value) const {
    return first <= last ? first <= value && value <= last : first <= value || value <= last;
  }
};

/// One of the three keys, with its values as numbers.
struct TimeScale {
  std::string_view key;
  Span whole;
  int (*value_at)(UnixTime);
  std::string (*text_at)(UnixTime);
  /// What one value covers, such as all days of a month.
  Span (*read)(const Yaml&);
};

Span read_date(const Yaml& value) {
  const auto first = Day::parse_first(value.text());
  const auto last = Day::parse_last(value.text());
  if (!first || !last)
    value.fail("{} is not a date; write year, month and day, as in 2027-01-31",
               excerpt(value.text()));
  return {first->number, last->number};
}

Span read_weekday(const Yaml& value) {
  const std::string word = lowercase(value.text());
  const auto* found = std::ranges::find_if(
      kWeekdays, [&](std::string_view day) { return word.size() >= 3 && day.starts_with(word); });
  const auto day = static_cast<int>(found != kWeekdays.end()
                                        ? found - kWeekdays.begin()
                                        : value.choice({kWeekdays.begin(), kWeekdays.end()}));
  return {day, day};
}

Span read_hour(const Yaml& value) {
  const auto minute = parse_time_of_day(value.text());
  if (!minute) value.fail("{} is not a time of day, such as 8 or 17:30", excerpt(value.text()));
  return {*minute % kMinutesOfDay, (*minute + 59) % kMinutesOfDay};
}

constexpr std::array kTimeScales{
    TimeScale{"date",
              {0, INT_MAX},
              [](UnixTime time) { return Day::of(time).number; },
              [](UnixTime time) { return Day::of(time).text(); },
              read_date},
    TimeScale{"weekday",
              {0, 6},
              weekday_of,
              [](UnixTime time) { return std::string(kWeekdays[weekday_of(time)]); },
              read_weekday},
    TimeScale{"hour",
              {0, kMinutesOfDay - 1},
              minute_of_day,
              [](UnixTime time) { return time_text(time).substr(11, 5); },
              read_hour},
};

Span read_span(const TimeScale& scale, const Yaml& item) {
  if (!item.is_mapping()) return scale.read(item);
  item.allow_only({"from", "to"});
  if (item.entries().empty()) item.fail("'{}' needs 'from', 'to' or both", scale.key);
  Span span = scale.whole;
  if (item.has("from")) span.first = scale.read(item["from"]).first;
  if (item.has("to")) {
    // "To Friday" includes Friday, but "to 18" ends at 18:00.
    const Span end = scale.read(item["to"]);
    span.last = scale.key == "hour" ? (end.first + kMinutesOfDay - 1) % kMinutesOfDay : end.last;
  }
  if (scale.key == "date" && span.first > span.last)
    item["to"].fail("'to' is before 'from', so this could never match");
  return span;
}

class TimeTest final : public KeyTest {
 public:
  TimeTest(const Yaml& entry, const TimeScale& scale) : KeyTest(entry, About::time), scale_(scale) {
    for (const Yaml& item : entry.items()) spans_.push_back(read_span(scale, item));
  }

  bool holds(const Subject& subject) const override {
    const int now = scale_.value_at(time_of(subject));
    return std::ranges::any_of(spans_, [&](const Span& span) { return span.has(now); });
  }

  std::string actual(const Subject& subject) const override {
    return scale_.text_at(time_of(subject));
  }

 private:
  static UnixTime time_of(const Subject& subject) { return subject.job.context().time / 1000; }

  const TimeScale& scale_;
  std::vector<Span> spans_;
};

}  // namespace

std::shared_ptr<const KeyTest> read_time_test(const Yaml& entry) {
  const auto* scale = std::ranges::find(kTimeScales, entry.key(), &TimeScale::key);
  return scale == kTimeScales.end() ? nullptr : std::make_shared<TimeTest>(entry, *scale);
}

}  // namespace steward::policy
