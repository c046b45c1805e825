// stewardd's handlers with real SQLite files and a fake Slurm. An input begins with the caller:
// `root` or `nobody`. The jobs named kSecret belong to a third user, and Slurm hides them.
#include <filesystem>
#include <thread>

#include "core/base/json.h"
#include "core/model/measurement_format.h"
#include "core/os/random.h"
#include "core/os/unix_users.h"
#include "fake_slurm.h"
#include "fake_time.h"
#include "groups.h"
#include "server/billing/commands/commands.h"
#include "server/billing/ledger/entries.h"
#include "server/client/fleet_columns.h"
#include "server/client/login.h"
#include "server/fleet/answers.h"
#include "server/fleet/history/queries.h"
#include "server/metrics/collector.h"
#include "server/portal/portal.h"
#include "usage_support.h"

namespace steward::fuzz {
namespace {

using namespace std::chrono_literals;

// No escape sequence ends in its first letter, so escaping a request cannot produce it.
constexpr std::string_view kSecret = "private-job-name";

struct StateDirectory {
  StateDirectory() = default;
  StateDirectory(const StateDirectory&) = delete;
  StateDirectory& operator=(const StateDirectory&) = delete;
  ~StateDirectory() { std::filesystem::remove_all(path); }

  std::string path = "/dev/shm/steward-fuzz." + random_token();
};

void add_jobs(testing::FakeSlurm& slurm) {
  slurm.controller_privacy.jobs = slurm.accounting_privacy.jobs = true;
  slurm.nodes.nodes = {{.name = "n1", .partitions = {"normal"}, .cpus = 8, .usable_cpus = 8}};
  for (uint32_t id = 1; id <= 8; ++id) {
    JobRecord job = testing::ended_job(600, 1, id);
    job.uid = id % 2 == 0 ? 61999 : uid_of("nobody");
    if (id % 2 == 0) job.name = kSecret;
    if (id > 4) {
      job.phase = JobRecord::Phase::running;
      job.state = "RUNNING";
      job.request = std::make_shared<JobSpec>();
      slurm.jobs.push_back(job);
      continue;
    }
    slurm.records.push_back(job);
    JobRun& run = slurm.runs.emplace_back(testing::run_of(id, job.start, job.end));
    run.uid = job.uid;
    run.name = job.name;
  }
}

class Stewardd {
 public:
  Stewardd() {
    add_jobs(slurm_);
    billing::answer(billing_, server::Identity::administrator(0),
                    {{{"command", "import"}, {"since", "2027-01-01"}}});
    portal_.configure({.is_given = true}, {});
    feed_.start();
    feed_.poll_now(collector_, 60s);
    time_.advance(1h);
    feed_.follow_now(60s);
    feed_.poll_now(collector_, 60s);
    while (!knows_the_nodes()) std::this_thread::sleep_for(1ms);
    feed_.stop();
    for (const char* name : {"root", "nobody"})
      tokens_[name] = from_row<portal::Login>(
                          portal_.issue_login({uid_of(name), std::string(portal::Login::kToken)}))
                          .secret;
  }

  /// Requests change the stored data, so it starts anew from time to time.
  static Stewardd& get() {
    constexpr int kRequestsForOne = 5000;
    static std::optional<Stewardd> current;
    static int requests = 0;
    if (requests++ % kRequestsForOne == 0) current.emplace();
    return current.value();
  }

  http::Page browse(const std::string& user, http::PageRequest request) {
    request.headers = {{"authorization", "Bearer " + tokens_.at(user)},
                       {"content-type", "application/json"}};
    return portal_.answer(request);
  }

  std::string answer(const std::string& user, std::string_view route, const std::string& text) {
    const http::Signed request{uid_of(user), text};
    const server::Identity caller = server::identify(slurm_, request.uid, {});
    const server::Visibility visibility = visibility_of(caller, slurm_.controller_privacy);
    if (route == "bill")
      return billing::answer(billing_, caller, billing::Request::deserialize(text)).serialized();
    if (route == "costs")
      return find_costs(*billing_.reader(), visibility, billing::CostQuery::deserialize(text))
          .serialized();
    if (route == "runs") return usage_.find_runs(visibility, usage::RunQuery::deserialize(text));
    if (route == "waste")
      return usage_.rank(visibility, usage::WasteQuery::deserialize(text)).serialized();
    if (route == "faults")
      return std::to_string(public_faults(fleet_, from_row<fleet::TimelineQuery>(text)).size());
    if (route == "events") return fleet::answer_report(fleet_, request);
    usage_.take_batch(request);
    return "";
  }

 private:
  bool knows_the_nodes() try {
    fleet_.require_known("n1");
    usage_.take_batch({0, serialized_batch("n1", {})});
    return true;
  } catch (const Error&) {
    return false;
  }

  static void write_jobs(const JobHistories& jobs, bool /*is_whole_array*/,
                         const std::vector<NodeRecord>& /*nodes*/, const std::string& /*currency*/,
                         JsonWriter& json) {
    json.array(jobs, [&](const JobHistory& job) { json.text(job.latest().name); });
  }

  StateDirectory directory_;
  ConfigFiles files_{"/steward.yaml", {{"/steward.yaml", "billing: {price: 1}"}}};
  testing::FakeSlurm slurm_;
  testing::FakeTime time_{testing::kUsageStart};
  Storage storage_{directory_.path, std::nullopt, "lab"};
  feed::Feed feed_{slurm_, time_};
  feed::Problems problems_;
  billing::Billing billing_{storage_, billing::Settings::read(files_).value(), slurm_, time_};
  usage::UsageService usage_{storage_, {.interval = 10s, .keep = 2400h, .checks_address = false},
                             {},       billing_.ledger(),
                             feed_,    problems_,
                             slurm_,   time_};
  // With this interval it never acts, for which it would need a real controller.
  fleet::FleetService fleet_{storage_,
                             {.interval = 24h, .checks_address = false},
                             billing_.ledger(),
                             feed_,
                             problems_,
                             slurm_,
                             time_};
  decisions::RejectionIndex rejections_{storage_, time_};
  portal::Portal portal_{
      storage_,
      {&billing_, &usage_, &fleet_, rejections_, write_jobs, [](Milliseconds) {}},
      feed_,
      slurm_,
      time_};
  metrics::Collector collector_{{},
                                {.publish = std::bind_front(&portal::Portal::publish, &portal_)},
                                feed_,
                                slurm_.settings(),
                                time_};
  std::map<std::string, std::string> tokens_;
};

std::string take_user(std::string_view& input) {
  return take_until(' ', input) == "root" ? "root" : "nobody";
}

/// An error message may repeat the request.
void require_privacy(const std::string& user, std::string_view request, std::string_view answer) {
  require(user == "root" || request.find(kSecret) != std::string_view::npos ||
              answer.find(kSecret) == std::string_view::npos,
          "a user does not see the jobs of another");
}

/// `USER PATH?NAME=VALUE&NAME=VALUE`, and for a login its body on the next line.
void api_queries(std::string_view input) {
  const std::string_view whole = input;
  const std::string user = take_user(input);
  std::string_view query = take_until('\n', input);
  http::PageRequest request{.path = fmt::format("/api/v1/{}", take_until('?', query))};
  for (std::string_view parameter : split(query, "&")) {
    const std::string name(take_until('=', parameter));
    request.query[name] = parameter;
  }
  // The other POSTs call a real controller.
  request.is_post = !input.empty() && request.path == "/api/v1/session";
  request.body = input;
  const http::Page page = Stewardd::get().browse(user, std::move(request));
  require(page.status != 500, "no query causes an internal error");
  require(std::string_view(page.type) != "application/json" || Json::accept(*page.body),
          "an answer is valid JSON");
  require_privacy(user, whole, *page.body);
  if (page.status != 200) throw Error("{}", *page.body);
}

/// `USER ROUTE TEXT`, as commands and agents send it inside a credential.
void signed_requests(std::string_view input) {
  const std::string user = take_user(input);
  const std::string_view route = take_until(' ', input);
  require_privacy(user, input, Stewardd::get().answer(user, route, std::string(input)));
}

}  // namespace

std::vector<Target> request_targets() {
  return {{"api_queries", api_queries}, {"signed_requests", signed_requests}};
}

}  // namespace steward::fuzz
