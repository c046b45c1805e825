#include "core/model/wait_reason.h"
#include "server/portal/api/routes.h"
#include "server/portal/jobs/job_follower.h"
#include "server/portal/jobs/past_jobs.h"

namespace steward::portal {
namespace {

Strings states_in(const Call& call) {
  constexpr auto kStates = std::to_array<std::string_view>(
      {"PENDING",   "RUNNING",   "SUSPENDED", "CONFIGURING",   "COMPLETING",   "COMPLETED",
       "CANCELLED", "FAILED",    "TIMEOUT",   "OUT_OF_MEMORY", "NODE_FAIL",    "BOOT_FAIL",
       "PREEMPTED", "DEADLINE",  "REQUEUED",  "REQUEUE_HOLD",  "SPECIAL_EXIT", "RESIZING",
       "REVOKED",   "STAGE_OUT", "STOPPED"});
  Strings states;
  for (const std::string_view word : split(call.request.parameter("state"), ",")) {
    const auto* state = std::ranges::find(kStates, lowercase(word), lowercase);
    if (state == kStates.end())
      throw Refusal(400, "{} is not one of the states {}.", excerpt(word), join(kStates, ", "));
    states.emplace_back(*state);
  }
  return states;
}

JobSearch search_in(const Call& call) {
  JobSearch search{
      .visibility = call.visibility,
      .uid = call.uid(),
      .partition = call.text("partition"),
      .states = states_in(call),
      .name = lowercase(call.text("name")),
      .node = call.text("node"),
      .family = static_cast<uint32_t>(call.number("array", 1, UINT32_MAX).value_or(0))};
  if (search.node.find_first_of("[,") != std::string::npos)
    throw Refusal(400, "Give one node, not a list.");
  if (const std::string account = lowercase(call.text("account")); !account.empty())
    search.accounts = membership_in(*call.cluster).tree.subtrees_of({account});
  return search;
}

struct Charges {
  std::optional<Money> cost;
  std::optional<usage::Waste> waste;
};

std::optional<double> used_share(int64_t reserved, int64_t unused) {
  if (reserved == 0) return std::nullopt;
  return 1 - static_cast<double>(unused) / static_cast<double>(reserved);
}

void write_job(const JobRecord& job, const Charges& charges, const JsonMembers& out) {
  const usage::Waste waste = charges.waste.value_or(usage::Waste());
  out.text("job", job.label());
  out.count("job_id", job.id);
  out.nonzero("array_id", job.array_id);
  out.count("task_count", job.count());
  out.json.key("name").text(job.name);
  out.text("user", job.user);
  out.text("account", job.account);
  out.text("partition", job.partition);
  out.text("state", job.state);
  out.text("reason", job.phase == JobRecord::Phase::waiting ? cause_of_wait(job) : "");
  out.text("explanation", why_it_waits(job));
  out.count("submit", job.submit);
  out.nonzero("expected_start", job.expected_start);
  out.nonzero("start", job.start);
  out.nonzero("end", job.end);
  out.count("elapsed_seconds", job.seconds_used);
  out.nonzero("limit_seconds",
              job.minutes_allowed == kUnlimited ? 0 : job.minutes_allowed.value_or(0) * 60);
  out.text("nodes", job.nodes);
  out.nonzero("cpus", job.cpus);
  out.nonzero("gpus", job.gpus);
  out.nonzero("memory_reserved", job.memory << 20);
  out.real("cpu_efficiency", used_share(waste.cpu_seconds, waste.unused_cpu_seconds));
  out.real("gpu_efficiency", used_share(waste.gpu_seconds, waste.unused_gpu_seconds));
  out.money("cost", charges.cost);
}

http::Page list_queue(const Call& call, JobSearch search) {
  const auto queue = call.queue();
  if (!call.text("since").empty() || !call.text("until").empty())
    throw Refusal(400, "'since' and 'until' need list=history.");
  const uint64_t before = call.number("after", 1, UINT32_MAX).value_or(UINT64_MAX);
  const size_t limit = call.limit();
  std::vector<const JobRecord*> page;
  uint64_t total = 0;
  bool has_more = false;
  for (const auto& job : queue->all) {
    if (job->is_over() || !search.matches(*job)) continue;
    total += job->count();
    if (job->id >= before) continue;
    has_more = page.size() == limit;
    if (!has_more) page.push_back(job.get());
  }
  return json_page([&](const JsonMembers& out) {
    out.objects("jobs", page, [&](const JobRecord* job) { write_job(*job, {}, out); });
    out.text("next", has_more ? std::to_string(page.back()->id) : "");
    out.count("total", total);
    out.flag("shows_all_users", call.visibility.shows_queue);
    out.count("as_of", queue->time);
    out.json.key("back_to").null();
  });
}

HistoryQuery history_query_in(const Call& call) {
  HistoryQuery query{.since = static_cast<UnixTime>(call.number("since", 0, INT64_MAX).value_or(0)),
                     .limit = call.limit()};
  if (const Number until = call.number("until", 0, INT64_MAX))
    query.before = {static_cast<UnixTime>(*until), 0, 0};
  const std::string cursor = call.text("after");
  if (cursor.empty()) return query;
  std::vector<int64_t> numbers;
  for (const std::string_view part : fields_of(cursor, '-'))
    numbers.push_back(static_cast<int64_t>(parse_number(part).value_or(UINT64_MAX)));
  if (numbers.size() != 3 || std::ranges::min(numbers) < 0)
    throw Refusal(400, "'after' must be the 'next' of the previous page.");
  query.before = {numbers[0], numbers[1], numbers[2]};
  return query;
}

using ChargesByRun = std::map<std::pair<uint32_t, UnixTime>, Charges>;

ChargesByRun charges_of(const Call& call, std::vector<JobRecord> runs) {
  std::erase_if(runs, [&](const JobRecord& run) { return !call.visibility.shows_charges_of(run); });
  const Sources& sources = call.sources;
  ChargesByRun found;
  if (runs.empty()) return found;
  const usage::WasteByRun waste =
      sources.usage == nullptr ? usage::WasteByRun() : sources.usage->waste_of(runs);
  std::set<RunKey> keys;
  for (const JobRecord& run : runs) {
    keys.insert({run.id, run.submit, sources.local.cluster});
    if (const auto own = waste.find({run.id, run.submit}); own != waste.end())
      found[own->first].waste = own->second;
  }
  if (sources.billing == nullptr) return found;
  for (const auto& [run, cost] : billing::net_costs(*sources.billing->reader(), keys))
    found[{run.job_id, run.submit}].cost = cost;
  return found;
}

http::Page list_history(const Call& call, JobSearch search) {
  if (!call.sources.local.has_accounting)
    throw Refusal(404, "This cluster has no accounting, so it keeps no history of jobs.");
  const HistoryQuery query = history_query_in(call);
  const std::unique_ptr<Store> store = call.sources.store.reader();
  const JobFollower::Position coverage = JobFollower::read_position(*store);
  const HistoryPage page = search_past_jobs(*store, search, query);
  ChargesByRun charges = charges_of(call, page.runs);
  const auto [end, id, submit] = page.next.value_or(HistoryPlace());
  const std::string next = page.next ? fmt::format("{}-{}-{}", end, id, submit) : "";
  const UnixTime back_to = page.next ? end : std::max(coverage.earliest, query.since);
  return json_page([&](const JsonMembers& out) {
    out.objects("jobs", page.runs,
                [&](const JobRecord& run) { write_job(run, charges[{run.id, run.submit}], out); });
    out.text("next", next);
    out.json.key("total").null();
    out.flag("shows_all_users", call.visibility.shows_past_jobs);
    out.count("as_of", coverage.followed);
    out.count("back_to", back_to);
  });
}

}  // namespace

http::Page list_jobs(const Call& call) {
  constexpr std::array<std::string_view, 2> kLists{"queue", "history"};
  return (call.choice("list", kLists) == 0 ? list_queue : list_history)(call, search_in(call));
}

}  // namespace steward::portal
