#include <gtest/gtest.h>

#include "base/process.h"
#include "health/arguments.h"
#include "health/marking.h"
#include "health/plain_words.h"
#include "node/pbs.h"
#include "slurm/nodes.h"

namespace steward::health {
namespace {

using Action = Marking::Action;

TEST(PlainWords, AreThoseOfBash) {
  setenv("STEWARD_TWO", " a  b", 1);
  for (const std::string line :
       {R"(x $STEWARD_TWO "$STEWARD_TWO" ${STEWARD_TWO}c)", R"('$a' "\$\a\"" \; '' a''b)",
        R"(/^x$/ "/(a|b$)/" '{n[1-2],m}' {a} * !root)"}) {
    const std::string printed =
        run_program({"bash", "-fc", "printf '<%s>' " + line}, Milliseconds(60'000));
    EXPECT_EQ('<' + join(plain_words(line).value_or(Strings{}), "><") + '>', printed);
  }
}

TEST(PlainWords, LeaveAllElseToBash) {
  for (const char* line :
       {"a && b", "a >b", "a $(b)", "a \"`b`\"", "a {b,c}", "a {1..3}", "a ~", "a $1",
        "a ${PATH:-b}", "a $STEWARD_UNSET", "a $'b'", "a 'b", "a \"$$\""})
    EXPECT_FALSE(plain_words(line)) << line;
}

TEST(Match, Ranges) {
  const Match hosts("{n[08-11,20].ib,login1,gpu[1-10]}");
  for (const char* host : {"n08.ib", "n11.ib", "n20.ib", "login1", "gpu1", "gpu10", "gpu01"})
    EXPECT_TRUE(hosts(host)) << host;
  for (const char* host : {"n8.ib", "n12.ib", "n09", "n009.ib", "login", "gpu", "gpu11", "gpu1x"})
    EXPECT_FALSE(hosts(host)) << host;
}

TEST(Arguments, SizesAreKibibytesAndCountsAreThousands) {
  EXPECT_EQ(read_size("100"), 100U);
  EXPECT_EQ(read_size("2kB"), 2U);
  EXPECT_EQ(read_size("1Gb"), 1U << 20);
  EXPECT_EQ(read_count("2M"), 2'000'000U);
  for (const char* text : {"", "G", "1.5G", "-1", "99999999E"})
    EXPECT_THROW(read_size(text), Invalid) << text;
}

TEST(Marking, EachStateOfANode) {
  struct Case {
    NodeStatus node;
    Action on_failure;
    Action on_health;
  };
  for (size_t i = 0;
       const auto& [node, on_failure, on_health] : {
           Case{{}, Action::drain, Action::leave},
           Case{{.awaits_reboot = true}, Action::drain, Action::leave},
           Case{{.is_absent = true}, Action::leave, Action::leave},
           Case{{.is_drained = true}, Action::leave, Action::leave},
           Case{{.is_down = true, .reason = "Not responding"}, Action::leave, Action::leave},
           Case{{.is_drained = true, .reason = "Steward prolog: x"}, Action::leave, Action::leave},
           Case{{.is_drained = true, .reason = "Steward: 7G free"}, Action::leave, Action::resume},
           Case{{.is_drained = true, .reason = "Steward: other"}, Action::drain, Action::resume},
           Case{{.is_down = true, .reason = "NHC: x"}, Action::drain, Action::resume},
           Case{{.is_drained = true, .is_absent = true, .reason = "NHC: x"},
                Action::leave,
                Action::leave},
           Case{{.is_drained = true, .is_misconfigured = true, .reason = "NHC: x"},
                Action::drain,
                Action::leave},
       }) {
    EXPECT_EQ(marking_for_failure(node, "Steward: 6.5G free", false).action, on_failure) << i;
    EXPECT_EQ(marking_for_health(node, false).action, on_health) << i;
    ++i;
  }
  EXPECT_EQ(marking_for_health({.is_drained = true}, true).action, Action::resume);
}

TEST(NodeFile, HasALineForEachCpu) {
  const Strings hosts = slurm::expand_hosts("n[09-10],gpu");
  EXPECT_EQ(join(node::hosts_by_cpu(hosts, "2(x2),1"), " "), "n09 n09 n10 n10 gpu");
  for (const char* counts : {"", "2(x2)", "2(x4)"})
    EXPECT_THROW(node::hosts_by_cpu(hosts, counts), Error) << counts;
}

}  // namespace
}  // namespace steward::health
