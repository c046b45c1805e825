#include "server/billing/commands/common.h"

#include "core/os/unix_users.h"

namespace steward::billing {
namespace {

constexpr int64_t kSecondsUntilBehind = 15 * 60;
constexpr size_t kLongestReason = 1000;

}  // namespace

Selection selection_of(const Call& call) {
  const Request& request = call.request;
  Selection selection{server::visibility_of(call.caller), lowercase(request["account"]),
                      request["user"], request.day("from"), request.day("to")};
  if (selection.first_day() > selection.last_day())
    throw Error("--from {} is after --to {}", selection.first_day().text(),
                selection.last_day().text());
  return selection;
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
  const UnixTime followed = read_mark(store, Mark::followed);
  const int64_t interval = call.billing.settings()->interval.count() / 1000;
  if (followed == 0) {
    table.notes.emplace_back("stewardd has not read Slurm's accounting yet.");
  } else if (call.billing.time().now() - followed > kSecondsUntilBehind + interval) {
    table.notes.push_back(
        fmt::format("Runs that ended after {} may be missing.", time_text(followed)));
  }
}

}  // namespace steward::billing
