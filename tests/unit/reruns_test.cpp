#include "server/billing/reruns.h"

#include "slurm/conf/billing_weights.h"
#include "support.h"

namespace steward::testing {
namespace {

using billing::Rerun;
using billing::RerunAction;
using Kind = RerunAction::Kind;

constexpr UnixTime kNow = 1'750'000'000;

/// Account physics is below science, which has 100 left.
class RerunTest : public ::testing::Test {
 protected:
  static Rerun rerun(uint32_t job_id, int64_t cost, bool has_started = false) {
    return {{.id = job_id,
             .submit = job_id,
             .start = has_started ? kNow : 0,
             .priority = 1,
             .restarts = 1},
            billing::Claim{
                {job_id, job_id}, "physics", has_started, false, {cost * 1'000'000}, kNow, true}};
  }

  static Rerun held(Rerun made, std::string comment = "site [Steward budget: Held.] more") {
    made.job.priority = 0;
    made.job.admin_comment = std::move(comment);
    return made;
  }

  using Outcomes = std::vector<std::pair<int64_t, Kind>>;
  Outcomes decide(std::vector<Rerun> reruns, bool is_under_budget = true) {
    billing::Claims claims;
    actions = billing::RerunPolicy{
        currency, kNow, [&](const JobRecord&) {
          return is_under_budget;
        }}.decide(std::move(reruns), balances, claims);
    Outcomes outcomes;
    for (const RerunAction& action : actions) outcomes.emplace_back(action.job.id, action.kind);
    return outcomes;
  }

  static billing::Allocations science_has_100() {
    billing::Entry grant;
    grant.booked = {100'000'000};
    const Day today = Day::of(kNow);
    return {today, {{{"physics", "science"}}}, {{{"science"}, {{&grant, 1}, "lab", today}}}};
  }
  billing::Balance& science() { return *balances.over("science", 0).at(0); }

  billing::Allocations allocations = science_has_100();
  std::string currency = "EUR";
  billing::Balances balances{allocations};
  std::vector<RerunAction> actions;
};

TEST_F(RerunTest, RunsThatFitTakeTheMoneyAndTheRestAreHeld) {
  EXPECT_EQ(decide({rerun(3, 40), rerun(2, 60), rerun(1, 60)}), Outcomes({{2, Kind::hold}}));
  EXPECT_EQ(science().available_on(allocations.today), Money());
  EXPECT_TRUE(has(actions[0].admin_comment(),
                  "[Steward budget: Held because its next run may cost up to 60.00 EUR"));
}

TEST_F(RerunTest, OnlyOurOwnHoldIsReleasedAndTheSitesCommentStays) {
  EXPECT_EQ(decide({held(rerun(1, 10), "under review"), held(rerun(2, 10)), held(rerun(3, 95))}),
            Outcomes({{2, Kind::release}}));
  EXPECT_EQ(actions[0].admin_comment(), "site more");
}

TEST_F(RerunTest, NothingStaysHeldThatTheRuleDoesNotCover) {
  EXPECT_EQ(decide({rerun(1, 500), held(rerun(2, 500))}, false), Outcomes({{2, Kind::release}}));
}

TEST_F(RerunTest, ARunThatStartedBetweenTwoPollsIsHeldForItsNextRequeue) {
  EXPECT_EQ(decide({rerun(1, 500, true)}), Outcomes());
  science().running = {500'000'000};
  EXPECT_EQ(decide({rerun(1, 500, true)}), Outcomes({{1, Kind::hold}}));
}

TEST_F(RerunTest, AScrontabJobIsCancelledOnlyJustBeforeItWouldRun) {
  Rerun cron = rerun(1, 500);
  cron.job.is_cron = true;
  cron.job.eligible = kNow + 3600;
  EXPECT_EQ(decide({cron}), Outcomes());
  cron.job.eligible = kNow + 60;
  EXPECT_EQ(decide({cron}), Outcomes({{1, Kind::cancel}}));
}

TEST(BillingWeights, AreScaledUntilNoJobIsRoundedDown) {
  EXPECT_EQ(slurm::scale_for_weights("CPU=1.0,Mem=0.25G,GRES/gpu=2"), 1U);
  EXPECT_EQ(slurm::scale_for_weights("CPU=0.25,Mem=0.001G"), 100U);
  EXPECT_EQ(slurm::scale_for_weights("CPU=1,GRES/gpu=2.5"), 10U);
  EXPECT_EQ(slurm::scale_for_weights("Mem=0.5G"), 10U);
  EXPECT_EQ(slurm::scaled_weights("CPU=0.25,Mem=0.001G", 100), "CPU=25,Mem=0.1G");
}

}  // namespace
}  // namespace steward::testing
