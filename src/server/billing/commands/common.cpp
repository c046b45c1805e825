#include "server/billing/commands/common.h"

#include "core/os/unix_users.h"

namespace steward::billing {
namespace {

constexpr int64_t kSecondsUntilBehind = 15 * 60;
constexpr size_t kLongestReason = 1000;

Strings states_in(const Request& request) {
  const std::vector<std::string_view> known{"BOOT_FAIL", "CANCELLED", "COMPLETED",     "DEADLINE",
                                            "FAILED",    "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED",
                                            "REQUEUED",  "RESIZING",  "REVOKED",       "TIMEOUT"};
  Strings states;
  for (const std::string_view word : fields_of(request["state"], ',')) {
    const auto state = std::ranges::find(known, lowercase(trim(word)), lowercase);
    if (state == known.end())
      throw Error("--state takes {}, or several with commas; not {}", join(known, ", "),
                  excerpt(word));
    states.emplace_back(*state);
  }
  return states;
}

}  // namespace

std::string cluster_in(Store& store, const Request& request) {
  std::string name = lowercase(request["cluster"]);
  if (name.empty() || name == "all") return "";
  const Strings known = cluster_names(store);
  if (!contains(known, name))
    throw Error("the ledger has no cluster {}; it has {}", excerpt(name), join(known, ", "));
  return name;
}

Selection selection_of(Store& store, const Call& call) {
  const Request& request = call.request;
  Selection selection{server::visibility_of(call.caller),
                      lowercase(request["account"]),
                      request["user"],
                      request.day("from"),
                      request.day("to"),
                      cluster_in(store, request)};
  if (selection.first_day() > selection.last_day())
    throw Error("--from {} is after --to {}", selection.first_day().text(),
                selection.last_day().text());
  return selection;
}

EntryQuery entry_query_of(Store& store, const Call& call, EntryQuery::Kinds kinds, size_t limit) {
  EntryQuery query{.selection = selection_of(store, call), .kinds = kinds, .limit = limit};
  if (!call.request["state"].empty()) query.states = states_in(call.request);
  if (const std::string& job = call.request["job"]; !job.empty()) {
    query.job_id = parse_number(job);
    if (!query.job_id) throw Error("give a job's numeric id, not {}", excerpt(job));
  }
  return query;
}

std::string reason_of(const Request& request) {
  const std::string_view reason = trim(request["reason"]);
  if (reason.empty() || reason.size() > kLongestReason)
    throw Error("every entry needs a --reason, of at most {} bytes", kLongestReason);
  return std::string(reason);
}

std::string author_of(const Call& call) { return user_name_or_number(call.caller.uid.value()); }

void add_notes_on_gaps(Store& store, const Call& call, Table& table) {
  if (const server::Visibility visibility = server::visibility_of(call.caller);
      !visibility.shows_all_charges) {
    table.notes.emplace_back(
        visibility.coordinated.empty()
            ? "These are your own charges only."
            : "These are your own charges, and those of accounts that you coordinate.");
  }
  if (const std::string& user = call.request["user"];
      !user.empty() && !parse_number(user) && !find_user(user))
    table.notes.push_back(fmt::format("This host knows no user {}.", excerpt(user)));
  const int64_t interval = call.billing.settings()->interval.count() / 1000;
  const std::string chosen = cluster_in(store, call.request);
  const std::map<std::string, UnixTime> positions = followed_by_cluster(store);
  for (const auto& [cluster, followed] : positions) {
    if (!chosen.empty() && cluster != chosen) continue;
    const std::string where = positions.size() > 1 ? " on cluster " + cluster : "";
    if (followed == 0) {
      table.notes.push_back(fmt::format("stewardd has not read Slurm's accounting{} yet.", where));
    } else if (call.billing.time().now() - followed > kSecondsUntilBehind + interval) {
      table.notes.push_back(
          fmt::format("Runs that ended{} after {} may be missing.", where, time_text(followed)));
    }
  }
}

}  // namespace steward::billing
