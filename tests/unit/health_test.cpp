#include <gtest/gtest.h>

#include <random>

#include "core/os/process.h"
#include "node/gate/pbs.h"
#include "node/health/arguments.h"
#include "node/health/fingerprint.h"
#include "node/health/marking.h"
#include "node/health/plain_words.h"
#include "node/health/trial.h"
#include "node/health/xid.h"
#include "slurm/api/host_list.h"
#include "support.h"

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

TEST(Match, RefusesARegexThatWouldFillMemory) {
  const auto error_for = [](const std::string& text) {
    return testing::error_of([&] { Match{text}; });
  };
  for (const std::string& text :
       {"/ok" + std::string(40, '+') + "/", std::string("/(a{99}b){99}/")})
    EXPECT_TRUE(testing::has(error_for(text), "over the limit")) << text;
  EXPECT_EQ(error_for("/^([a-z]+[0-9]{1,200},)+\\+[+++++++++++++++++++++]$/"), "");
}

TEST(Arguments, SizesAreKibibytesAndCountsAreThousands) {
  EXPECT_EQ(read_size("100"), 100U);
  EXPECT_EQ(read_size("2kB"), 2U);
  EXPECT_EQ(read_size("1Gb"), 1U << 20);
  EXPECT_EQ(read_size("100b"), 100U);
  EXPECT_EQ(format_size(0) + format_size(1023) + format_size(1536), "0K1023K1.5M");
  EXPECT_THROW(read_count("5b"), Invalid);
  EXPECT_EQ(read_count("2M"), 2'000'000U);
  for (const char* text : {"", "G", "1.5G", "-1", "99999999E"})
    EXPECT_THROW(read_size(text), Invalid) << text;
}

TEST(Marking, EachStateOfANode) {
  struct Case {
    NodeRecord node;
    Action on_failure;
    Action on_health;
  };
  for (size_t i = 0;
       const auto& [node, on_failure, on_health] : {
           Case{{}, Action::drain, Action::leave},
           Case{{.awaits_reboot = true}, Action::drain, Action::leave},
           Case{{.is_absent = true}, Action::leave, Action::leave},
           Case{{.is_drained = true}, Action::leave, Action::leave},
           Case{{.reason = "Not responding", .is_down = true}, Action::leave, Action::leave},
           Case{{.reason = "Steward prolog: x", .is_drained = true}, Action::leave, Action::leave},
           Case{{.reason = "Steward: 7G free", .is_drained = true}, Action::leave, Action::resume},
           Case{{.reason = "Steward: other", .is_drained = true}, Action::drain, Action::resume},
           Case{{.reason = "NHC: x", .is_down = true}, Action::drain, Action::resume},
           Case{{.reason = "NHC: x", .is_drained = true, .is_absent = true},
                Action::leave,
                Action::leave},
           Case{{.reason = "NHC: x", .is_drained = true, .is_misconfigured = true},
                Action::drain,
                Action::leave},
       }) {
    EXPECT_EQ(marking_for_failure(node, "Steward: 6.5G free", false).action, on_failure) << i;
    EXPECT_EQ(marking_for_health(node, false).action, on_health) << i;
    ++i;
  }
  EXPECT_EQ(marking_for_health({.is_drained = true}, true).action, Action::resume);
}

TEST(Marking, OnlySlurmsOwnRebootReasonsAreOurs) {
  const auto action = [](const char* reason) {
    return marking_for_health({.reason = reason, .is_down = true}, false).action;
  };
  EXPECT_EQ(action("Reboot ASAP : reboot issued : reboot complete"), Action::resume);
  EXPECT_EQ(action("firmware : reboot issued : reboot complete"), Action::leave);
  EXPECT_EQ(action("Reboot ASAP : reboot issued : reboot timed out"), Action::leave);
  EXPECT_EQ(action("Node unexpectedly rebooted"), Action::leave);
}

TEST(Marking, ANodeThatWaitsForItsRebootIsDrainedAndKeepsAnAdministratorsReason) {
  const auto reason = [](const char* before) {
    return marking_for_failure({.reason = before, .awaits_reboot = true}, "Steward: x", false).text;
  };
  EXPECT_EQ(reason("kernel"), "kernel; Steward: x");
  EXPECT_EQ(reason("reboot requested"), "Steward: x");
}

TEST(Notes, KeepTheSitesTextAndAUsersTextStaysInside) {
  const std::string comment =
      NodeNotice{1, 2, true, "a] [Steward: 9 invalid\n"}.written_into("rack 4") + " row B";
  const NodeNotice notice = NodeNotice::read(comment);
  EXPECT_EQ(std::tuple(notice.invalid_lines, notice.trial_lines, notice.is_about_to_drain),
            std::tuple(1U, 2U, true));
  EXPECT_EQ(NodeNotice().written_into(comment), "rack 4 row B");

  const std::string first = RefusalNote{7, true, "n1", "a: b"}.written_into(R"({"a":"b"})");
  EXPECT_EQ(RefusalNote::read(first).value().cause, "a: b");
  EXPECT_EQ((RefusalNote{8, false, "n2", "c"}.written_into(first)),
            R"({"a":"b"} [Steward: run 8 was stopped on n2: c])");
}

/// Each node reads the cluster's state, and may act on that reading at any later time.
TEST(Trial, NoTimingDrainsMoreThanTheLimit) {
  const std::string claim =
      NodeNotice{.trial_lines = 1, .is_about_to_drain = true}.written_into("");
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<NodeRecord> nodes(30);
    for (size_t i = 0; i < nodes.size(); ++i) nodes[i].name = fmt::format("n{}", i);
    std::vector<std::optional<TrialStep>> planned(nodes.size());
    const auto drained = [&] { return std::ranges::count_if(nodes, &NodeRecord::is_drained); };
    for (int moves = 0; moves < 600; ++moves) {
      const size_t i = random() % nodes.size();
      if (!planned[i]) {
        planned[i] = next_trial_step(nodes, nodes[i].name, "*", {});
        continue;
      }
      const TrialStep step = *std::exchange(planned[i], std::nullopt);
      if (step == TrialStep::wait) continue;
      nodes[i].comment = step == TrialStep::claim ? claim : "";
      nodes[i].is_drained = step == TrialStep::drain;
      nodes[i].reason = step == TrialStep::drain ? kOnTrial : "";
      ASSERT_LE(drained(), 3) << seed;
    }
    EXPECT_GE(drained(), 1) << seed;
  }
}

TEST(Trial, NodesThatArePoweredDownDoNotRaiseTheLimit) {
  std::vector<NodeRecord> nodes(100, {.is_absent = true});
  nodes[0] = {.name = "a", .reason = std::string(kOnTrial), .is_drained = true};
  nodes[1] = {.name = "b"};
  EXPECT_EQ(next_trial_step(nodes, "b", "*", {}), TrialStep::stay_in_service);
}

/// Nodes have stored these fingerprints. Other values would put every line of every node on trial.
TEST(Fingerprint, StaysTheSameBetweenReleases) {
  const std::vector<Line> lines{{.check = "MIN=1G"}, {.check = "check_fs_free / $MIN"}};
  EXPECT_EQ(fingerprints_of(lines, {}, {})[1].whole, 0x1c4f2986e957e557);
}

TEST(Fingerprint, OfAGpuCheckChangesWithItsTimeout) {
  const auto fingerprint = [](const std::string& setting) {
    const std::vector<Line> lines{{.check = setting}, {.check = "check_gpu 8"}};
    return fingerprints_of(lines, {}, {})[1].whole;
  };
  EXPECT_NE(fingerprint("TIMEOUT=30"), fingerprint("TIMEOUT=1"));
  EXPECT_EQ(fingerprint("OTHER=30"), fingerprint("OTHER=1"));
}

TEST(Checks, EachStopsOnceItHasReadItsArguments) {
  const std::vector<Strings> samples{{}, {"1"}, {"1", "1"}, {"-d", "x", "-p", "x"}, {"-d", "/"}};
  for (const CheckType& type : built_in_checks()) {
    const auto is_validated = [&](const Strings& words) {
      Call call{.words = words, .may_act = false, .only_validates = true};
      try {
        type.run(call);
      } catch (const Call::Validated&) {
        return true;
      } catch (const Invalid&) {
        return false;
      }
      ADD_FAILURE() << type.name << " has run";
      return false;
    };
    EXPECT_TRUE(std::ranges::any_of(samples, is_validated)) << type.name;
  }
}

TEST(Xid, TheCatalogueDecides) {
  using enum FaultClass;
  for (const auto& [text, fault] : std::vector<std::pair<std::string, FaultClass>>{
           {"Xid (PCI:0000:3b:00): 94, pid=1, Contained", application},
           {"Xid (PCI:0000:3b:00 GPU-I:05): 95, pid=1, Uncontained", reset},
           {"Xid (0000:3b:00): 79, GPU has fallen off the bus.", reboot},
           {"GPU 0000:3b:00.0: GPU has fallen off the bus.", reboot},
           {"Xid (PCI:0000:3b:00): 145, RLW_RXPIPE Nonfatal XC0 i0 Link 13", ignore},
           {"Xid (PCI:0000:3b:00): 149, NETIR Fatal XC0 i0 Link -1", reset},
           {"Xid (PCI:0000:3b:00): 154, GPU recovery action changed from 0x0 (None) to 0x2 (Node "
            "Reboot Required)",
            reboot},
           {"Xid (PCI:0000:3b:00): 999, new", person},
       }) {
    const std::vector<Xid> xids = unresolved_xids({{.text = "NVRM: " + text}});
    ASSERT_EQ(xids.size(), 1U) << text;
    EXPECT_EQ(xids[0].fault, fault) << text;
  }
}

TEST(Xid, TheDriverCanReportAReset) {
  for (const char* text :
       {"NVRM: loading NVIDIA UNIX x86_64 Kernel Module  570.86.15",
        "NVRM: Xid (PCI:0000:3b:00): 154, GPU recovery action changed from 0x1 (GPU Reset "
        "Required) to 0x0 (None)"}) {
    const std::vector<Xid> xids = unresolved_xids({{.text = "NVRM: Xid (PCI:0000:3b:00): 119, a"},
                                                   {.text = "NVRM: Xid (PCI:0000:3b:00): 79, b"},
                                                   {.text = text}});
    ASSERT_EQ(xids.size(), 1U) << text;
    EXPECT_EQ(xids[0].number, 79U);
  }
}

TEST(NodeFile, HasALineForEachCpu) {
  const Strings hosts = slurm::expand_hosts("n[09-10],gpu");
  EXPECT_EQ(join(node::hosts_by_cpu(hosts, "2(x2),1"), " "), "n09 n09 n10 n10 gpu");
  for (const char* counts : {"", "2(x2)", "2(x4)"})
    EXPECT_THROW(node::hosts_by_cpu(hosts, counts), Error) << counts;
}

}  // namespace
}  // namespace steward::health
