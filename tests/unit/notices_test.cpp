// Who is told what, and when. tests/cluster/test_notify.py has the real servers.
#include "bill_commands.h"
#include "core/base/json.h"
#include "server/notify/alerts/alert.h"
#include "server/notify/delivery.h"
#include "server/notify/job_mail/job_mailer.h"

namespace steward::testing {
namespace {

using namespace std::chrono_literals;
using notify::Topic;

TEST(NotifySettings, AMistakeIsNamedWithItsLine) {
  for (const auto& mistake : std::vector<std::pair<std::string, std::string>>{
           {"{url: 'smtp://a'}", "needs a 'type'"},
           {"{type: mail, url: 'smtp://a', from: b}", "needs 'topics'"},
           {"{type: mail, url: 'smtp://a', from: b, topics: drains}", "drain"},
           {"{type: mail, url: 'smtp://a', from: b, topics: drain}", "address in 'to'"},
           {"{type: mail, url: 'http://a', from: b, topics: job}", "smtp:// or smtps://"},
           {"{type: mail, url: 'smtp://u:p@a', from: b, topics: job}", "'password_file'"},
           {"{type: mail, url: 'smtp://a', from: 'HPC <b@c>', topics: job}", "plain mail address"},
           {"{type: mail, url: 'smtp://a', from: b, topics: job, user: u}", "needs both"},
           {"{type: mail, url: 'smtp://a', from: b, topics: job, user: u, password_file: p, tls: "
            "false}",
            "without TLS"},
           {"{type: chat, url: 'https://a/secret', topics: drain}", "'url_file'"},
           {"{type: webhook, topics: drain}", "either a 'url' or"},
           {"{type: amqp, url: 'amqp://a', topics: drain, from: b}", "'from'"}}) {
    const std::string error = error_of(
        [&] { settings_from("price: 1\nnotify:\n  destinations:\n    x: " + mistake.first); });
    EXPECT_TRUE(has(error, "steward.yaml:5"));
    EXPECT_TRUE(has(error, mistake.second));
  }
}

class NoticeTest : public BillCommandTest {
 protected:
  NoticeTest()
      : BillCommandTest(R"(price: 1
notify:
  destinations:
    mail:
      {type: mail, url: 'smtp://localhost', from: hpc, to: admins,
       topics: [job, budget, stewardd, policy, health, drain]})") {
    make_directory(spool);
  }

  /// Empties the outbox. Each line has a recipient and a subject.
  Strings sent() {
    Strings lines;
    billing.ledger().write([&](Store& store) {
      for (const std::string_view topic : notify::kTopicNames) {
        const notify::Batch batch =
            notify::waiting_in(store, {settings.routes[0].key(), std::string(topic)}, 0, 9999);
        for (const notify::Message& message : batch.messages) {
          const Json json = Json::parse(message.body);
          lines.push_back(fmt::format("{}: {}", json.value("to", ""), json.value("subject", "")));
          last_text = json.value("text", "");
        }
        notify::remove_from_outbox(store, batch.ids);
      }
    });
    std::ranges::sort(lines);
    return lines;
  }

  void watch_drains(Milliseconds duration, notify::Alert& alert) {
    for (const auto end = time.steady() + duration; time.steady() < end; time.advance(30s))
      alert.update(settings, notify::drained_nodes(slurm.nodes));
  }
  void drain(int number, const std::string& reason) {
    slurm.nodes.nodes.push_back(
        {.name = fmt::format("n{}", number), .reason = reason, .kind = NodeClass::drained});
  }

  Strings warnings_on(std::string_view day) {
    go_to(day);
    next_round();
    announce(forecaster.latest()->warnings.value(), settings, billing.ledger(), slurm, time.now());
    return sent();
  }

  notify::JobEvent event_of(uint32_t job, const std::string& type,
                            const std::string& recipients = "ada") const {
    return {
        time.now(), {job}, false, recipients, {{"MAIL_TYPE", type}, {"UID", "7"}, {"NAME", "run"}}};
  }
  JobRecord& record_end(uint32_t job, UnixTime end) {
    return slurm.records.emplace_back(JobRecord{.id = job,
                                                .uid = 7,
                                                .user = "ada",
                                                .partition = "normal",
                                                .phase = JobRecord::Phase::ended,
                                                .state = "COMPLETED",
                                                .submit = end - 10,
                                                .start = end - 10,
                                                .end = end});
  }
  Strings mail_after(Milliseconds delay) {
    time.advance(delay);
    const auto report = [](const JobHistories& found, bool, const auto&, const std::string&) {
      return std::vector<Facts>{{{"End", std::to_string(found[0].latest().end)}}};
    };
    notify::JobMailer({{spool}, report}, billing.ledger(), slurm, time).round(settings);
    return sent();
  }

  notify::Settings settings = billing.settings()->notify;
  std::string spool = directory / "spool";
  std::string last_text;
};
RUN_ON_BOTH_DATABASES(NoticeTest);

TEST_P(NoticeTest, AThousandNodesThatDrainOverAHealthIntervalAreOneMessage) {
  notify::Alert alert(Topic::drain, billing.ledger(), time);
  for (int number = 1; number <= 1000; ++number) {
    drain(number, fmt::format("Steward: check_fs_free: /scratch has {}{} free", number,
                              number % 2 == 0 ? "M" : ".5G"));
    if (number % 100 == 0) watch_drains(30s, alert);
  }
  watch_drains(1h, alert);
  EXPECT_EQ(
      sent(),
      Strings{"admins: 1000 nodes out of service: Steward: check_fs_free: /scratch has 1.5G free"});
  EXPECT_TRUE(has(last_text, ": n[1-1000]\n"));
  EXPECT_LT(last_text.size(), 1000U);

  notify::Alert after_restart(Topic::drain, billing.ledger(), time);
  drain(1001, "bad fan");
  watch_drains(1h, after_restart);
  EXPECT_EQ(sent(), Strings{"admins: Node n1001 out of service: bad fan"});
}

TEST_P(NoticeTest, ASteadyTrickleIsReportedAndAShortDrainIsNot) {
  notify::Alert alert(Topic::drain, billing.ledger(), time);
  drain(1, "short");
  watch_drains(2min, alert);
  slurm.nodes.nodes.clear();
  watch_drains(1h, alert);
  EXPECT_EQ(sent(), Strings());
  for (int number = 1; number <= 7; ++number) {
    drain(number, number == 1 ? "fan" : "disk");
    watch_drains(5min, alert);
  }
  EXPECT_EQ(sent(), Strings{"admins: 7 nodes out of service: 2 causes"});
}

TEST_P(NoticeTest, AProblemIsReportedOnceAlsoIfTheOutboxFailsAndSoIsItsEnd) {
  notify::Alert alert(Topic::stewardd, billing.ledger(), time);
  const auto watch = [&](const std::map<std::string, std::string>& errors) {
    for (int round = 0; round < 4; ++round, time.advance(30s))
      alert.update(settings, notify::failing_tasks(errors));
    return sent();
  };
  billing.ledger().write([](Store& store) { break_table(store, "announced", "INSERT"); });
  EXPECT_TRUE(has(error_of([&] { watch({{"billing", "no answer for 30 seconds"}}); }), "no room"));
  billing.ledger().write([](Store& store) { repair_table(store, "announced"); });
  EXPECT_EQ(watch({{"billing", "no answer for 60 seconds"}}),
            Strings{"admins: stewardd has a problem: billing"});
  EXPECT_EQ(watch({{"billing", "no answer for 90 seconds"}}), Strings());
  EXPECT_EQ(watch({}), Strings{"admins: stewardd works again"});
  for (const char* mistake : {"line 3", "line 4"})
    EXPECT_EQ(watch({{"reload", mistake}}), Strings{"admins: stewardd has a problem: reload"});
  for (int round = 0; round < 2; ++round, time.advance(30s)) alert.update(settings, {});
  alert.update(settings, notify::failing_tasks({{"billing", "for a moment"}}));
  EXPECT_EQ(watch({}), Strings{"admins: stewardd works again"});
  EXPECT_EQ(watch({}), Strings());
}

TEST_P(NoticeTest, CoordinatorsAreWarnedOnceAtEachThreshold) {
  slurm.coordinators_by_account = {{"root", {"dean"}}, {"physics", {"ada"}}};
  grant(100, {{"every", "month"}});
  charge("2027-06-01", 79);
  EXPECT_EQ(warnings_on("2027-06-10"), Strings());
  charge("2027-06-02", 1);
  EXPECT_EQ(warnings_on("2027-06-10"),
            Strings{"ada: Account physics has used 80% of its allocation"});
  EXPECT_TRUE(has(last_text, "20.00 SU"));
  EXPECT_EQ(warnings_on("2027-06-11"), Strings());
  charge("2027-06-11", 20);
  EXPECT_EQ(warnings_on("2027-06-11"),
            Strings{"ada: Account physics has used 100% of its allocation"});

  // The next month is used up at once, and the account has lost its coordinator.
  slurm.coordinators_by_account.erase("physics");
  charge("2027-07-01", 150);
  EXPECT_EQ(warnings_on("2027-07-02"),
            Strings{"dean: Account physics has used 100% of its allocation"});
  EXPECT_EQ(warnings_on("2027-07-30"), Strings());
}

TEST_P(NoticeTest, AccountsWithoutACoordinatorShareAMail) {
  notify::AccountWarnings warnings;
  for (const std::string account : {"a", "b", "c", "d", "e"})
    warnings.push_back(
        {account, {account}, notify::Notice{.topic = Topic::budget, .subject = account}});
  slurm.coordinators_by_account = {{"e", {"ada"}}};
  announce(warnings, settings, billing.ledger(), slurm, time.now());
  EXPECT_EQ(sent(), Strings({"ada: e", "admins: 4 warnings about accounts without a coordinator"}));
}

TEST_P(NoticeTest, AnExpiryIsAnnouncedThirtyAndSevenDaysBefore) {
  grant(100, {{"from", "2027-01"}, {"until", "2027-12"}});
  const Strings warning{"admins: An allocation of account physics expires after 2027-12-31"};
  EXPECT_EQ(warnings_on("2027-11-30"), Strings());
  EXPECT_EQ(warnings_on("2027-12-01"), warning);
  EXPECT_EQ(warnings_on("2027-12-23"), Strings());
  EXPECT_EQ(warnings_on("2027-12-24"), warning);
  EXPECT_EQ(warnings_on("2027-12-31"), Strings());
  EXPECT_EQ(warnings_on("2028-01-01"), Strings());
}

TEST_P(NoticeTest, JobMailWaitsForItsOwnRunButNotForEver) {
  record_end(1, time.now() - 3600);
  for (const uint32_t job : {1, 2}) add_to_spool(spool, event_of(job, "Ended"));
  add_to_spool(spool, event_of(3, "Began", "ada, bo@example.org,ada,|cat"));
  add_to_spool(spool, event_of(4, "Began", "a@b\r\nBcc:c@d"));
  add_to_spool(spool, event_of(5, "Began", "Surname, First Name <cy@example.org>"));
  notify::JobEvent old = event_of(6, "Began");
  old.time -= 6 * 24 * 3600;
  add_to_spool(spool, old);
  const UnixTime end = time.now();
  EXPECT_EQ(mail_after(30s), Strings({"ada: Job 3 began: run", "bo@example.org: Job 3 began: run",
                                      "cy@example.org: Job 5 began: run"}));

  record_end(1, end).steps = {{.id = "batch"}};
  record_end(1, end + 25);
  record_end(2, end).uid = 8;
  EXPECT_EQ(mail_after(30s), Strings());
  slurm.records[1].steps[0].end = end;
  EXPECT_EQ(mail_after(30s), Strings{"ada: Job 1 ended: run"});
  EXPECT_TRUE(has(last_text, fmt::format(": {}\n", end)));
  slurm.is_slurmdbd_up = false;
  EXPECT_TRUE(has(error_of([&] { mail_after(4min); }), "lacks its reports"));
  EXPECT_EQ(sent(), Strings{"ada: Job 2 ended: run"});
  EXPECT_EQ(notify::events_in_spool(spool), Strings());
}

TEST_P(NoticeTest, JobMailWaitsForTheAgentsAfterTheLastStep) {
  notify::JobMailer mailer({.spools = {spool},
                            .report = [](auto&&...) { return std::vector<Facts>(); },
                            .delay_of_measurements = [] { return 20s; }},
                           billing.ledger(), slurm, time);
  const auto sent_after = [&](Milliseconds delay) {
    time.advance(delay);
    mailer.round(settings);
    return sent();
  };
  add_to_spool(spool, event_of(1, "Failed"));
  record_end(1, time.now()).steps = {{.id = "batch", .end = time.now() + 30}};  // After KillWait.
  EXPECT_EQ(sent_after(49s), Strings());
  EXPECT_EQ(sent_after(1s), Strings{"ada: Job 1 failed: run"});

  // This node's clock is a day ahead.
  add_to_spool(spool, event_of(2, "Ended"));
  record_end(2, time.now()).steps = {{.id = "batch", .end = time.now() + 86400}};
  EXPECT_EQ(sent_after(5min), Strings{"ada: Job 2 ended: run"});
}

TEST_P(NoticeTest, AThousandJobsTakeTwoQueriesAndACrashRepeatsNoMail) {
  for (uint32_t job = 1; job <= 1000; ++job) {
    write_file(fmt::format("{}/{}.json", spool, job), event_of(job, "Ended").serialized());
    record_end(job, time.now());
  }
  const std::string first = read_file(spool + "/1.json", 9999);
  write_file(spool + "/cut.json", first.substr(0, 20));
  slurm.connections = 0;
  EXPECT_EQ(mail_after(30s).size(), 1000U);
  EXPECT_EQ(slurm.connections, 2);
  write_file(spool + "/1.json", first);
  EXPECT_EQ(mail_after(30s), Strings());
  EXPECT_EQ(list_directory(spool, 9), Strings{"cut.json.damaged"});
}

TEST_P(NoticeTest, OldJobMailIsDiscardedButNotAfterAJumpOfTheClock) {
  notify::JobMailer mailer({{spool}}, billing.ledger(), slurm, time);
  add_to_spool(spool, event_of(1, "Began"));
  time.advance(121h);
  add_to_spool(spool, event_of(2, "Began"));
  time.set(time.now() + 1'000'000);
  mailer.round(settings);
  EXPECT_EQ(sent(), Strings{"ada: Job 2 began: run"});
  EXPECT_EQ(notify::events_in_spool(spool), Strings());
}

TEST_P(NoticeTest, TheTasksOfAnArrayShareOneWarningOfTheirTimeLimit) {
  notify::JobEvent event = event_of(9, "Reached 80% of time limit");
  event.is_whole_array = true;
  add_to_spool(spool, event);
  add_to_spool(spool, event);
  EXPECT_EQ(mail_after(30s), Strings{"ada: Array 9 reached 80% of time limit: run"});
  add_to_spool(spool, event);
  EXPECT_EQ(mail_after(1h), Strings());
}

TEST_P(NoticeTest, ARefusedMessageIsTriedForFiveDays) {
  billing.ledger().write(
      [&](Store& store) { post(store, settings, {.subject = "x"}, time.now()); });
  notify::Routes routes = notify::Delivery::routes_to(settings.routes[0]);
  int attempts = 0;
  routes.connect = [&]() -> std::unique_ptr<notify::Publisher> {
    throw notify::Refused("attempt {}", ++attempts);
  };
  const std::unique_ptr<Store> reader = billing.reader();
  notify::Sender sender(billing.ledger(), *reader, routes, time);
  const auto run_for = [&](Milliseconds duration, Milliseconds step) {
    for (const auto end = time.steady() + duration; time.steady() < end; time.advance(step))
      sender.round();
  };
  run_for(10min, 10s);
  EXPECT_EQ(attempts, 5);
  EXPECT_EQ(notify::first_refusal(*reader, {routes.address, "stewardd"}), "attempt 5");
  EXPECT_EQ(sender.problem(), "");
  run_for(119h, 1h);
  EXPECT_TRUE(has(sender.problem(), "every message is refused"));
  EXPECT_EQ(notify::outbox_size(*reader), 1);
  run_for(6h, 1h);
  EXPECT_EQ(notify::outbox_size(*reader), 0);
}

TEST_P(NoticeTest, ARefusedMessageDoesNotWaitForAClockThatWasAhead) {
  const notify::Channel channel{settings.routes[0].key(), "stewardd"};
  const UnixTime now = time.now();
  billing.ledger().write([&](Store& store) {
    post(store, settings, {.subject = "x"}, now);
    const std::vector<int64_t> ids = notify::waiting_in(store, channel, 0, 9).ids;
    notify::postpone(store, ids.at(0), "later", now + 2 * notify::kSecondsToTry);
    EXPECT_EQ(notify::waiting_in(store, channel, 0, 9, now).ids, ids);

    notify::postpone(store, ids[0], "later", now);
    EXPECT_TRUE(notify::waiting_in(store, channel, 0, 9, now).ids.empty());
    EXPECT_FALSE(notify::postpone(store, ids[0], "later", now + notify::kSecondsToTry + 1));
  });
}

}  // namespace
}  // namespace steward::testing
