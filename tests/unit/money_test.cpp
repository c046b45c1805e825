#include "core/model/money.h"

#include "core/base/calendar.h"
#include "core/cli/table.h"
#include "support.h"

namespace steward::testing {
namespace {

Factor factor(std::string_view text) { return Factor::parse(text).value(); }
Price price(std::string_view text) { return Price::parse(text).value(); }

TEST(Decimal, IsReadAndWrittenWithoutRounding) {
  for (const char* text : {"0", "12", "-0.5", "0.000001", "999999999999.999999"})
    EXPECT_EQ(Money::parse(text).value().text(), text);
  EXPECT_EQ(Money::parse(".250").value().text(2), "0.25");
  EXPECT_EQ(Money::parse("3").value().text(2), "3.00");
  for (const char* text :
       {"", "-", ".", "1,5", "1e3", "0.0000001", "1.2.3", "--1", "nan", "99999999999999999999"})
    EXPECT_FALSE(Money::parse(text)) << text;
}

TEST(Money, IsRoundedOnceAndHalfUp) {
  EXPECT_EQ(cost_of(4, 3600, kNeutralFactor, price("0.01")).text(), "0.04");
  EXPECT_EQ(cost_of(12, 188, factor("1.5"), price("0.01")).text(), "0.0094");
  EXPECT_EQ(cost_of(1, 1800, kNeutralFactor, price("0.000001")).text(), "0.000001");
  EXPECT_EQ(cost_of(1, 1799, kNeutralFactor, price("0.000001")).text(), "0");
  EXPECT_EQ(cost_of(256'000, 30 * 86400, factor("0.333333"), price("0.123456789")).text(),
            "7585177.530975");
  EXPECT_EQ(billing_minutes(12, 188, factor("1.5")), 56);
  EXPECT_EQ(billing_minutes(1, 30, kNeutralFactor), 1);
}

TEST(Money, StopsAtItsLimitRatherThanWrap) {
  const Money most = cost_of(UINT64_MAX, UINT64_MAX, factor("1000"), price("1000"));
  EXPECT_EQ(most.units, Money::kMaxUnits);
  EXPECT_EQ(most + most, most);
  EXPECT_EQ(cost_of(UINT64_MAX, UINT64_MAX, Factor(), price("1000")), Money());
}

TEST(Day, KnowsTheCalendar) {
  EXPECT_EQ(Day::parse_last("2028-02").value().text(), "2028-02-29");
  EXPECT_EQ(Day::parse_first("2026-12-31").value().next().text(), "2027-01-01");
  for (const char* text : {"2026-02-29", "2026-13", "2026", "26-01-01", "1969-12-31", "2026-01-00"})
    EXPECT_FALSE(Day::parse_first(text)) << text;
}

TEST(Day, IsLocalAndMayHave23Hours) {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
  const Day spring{20260329};
  EXPECT_EQ(spring.next().start() - spring.start(), 23 * 3600);
  EXPECT_EQ(Day::of(spring.start()), spring);
  EXPECT_EQ(Day::of(spring.start() - 1).text(), "2026-03-28");
  unsetenv("TZ");
  tzset();
}

TEST(Table, KeepsTextFromBecomingAFormulaButLeavesNumbersAlone) {
  const cli::Table table{.columns = {{"name"}, {"amount", true}},
                         .rows = {{"=1+1", "-2.50"}, {"@a", ""}, {"-x", "1"}, {"a,\"b", "1"}}};
  EXPECT_EQ(cli::TableWriter(cli::Format::csv).page(table),
            "name,amount\n'=1+1,-2.50\n'@a,\n'-x,1\n\"a,\"\"b\",1\n");
  EXPECT_EQ(cli::Table::deserialize(table.serialized()).rows, table.rows);
}

}  // namespace
}  // namespace steward::testing
