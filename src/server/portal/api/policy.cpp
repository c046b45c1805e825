#include <ranges>

#include "core/os/unix_users.h"
#include "server/portal/api/routes.h"

namespace steward::portal {
namespace {

/// Returns what `read` returns. The texts of its errors are meant for users, as in `steward why`.
template <class Read>
auto from_decision_log(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw Refusal(404, "This is not available, because {}.", error.what());
  }
}

}  // namespace

http::Page list_rejections(const Call& call) {
  const uint32_t uid = call.uid().value_or(call.caller.uid.value());
  if (uid != call.caller.uid && !call.visibility.shows_all_rejections)
    throw Refusal(403, "Only Slurm's operators may see another user's rejections.");
  const decisions::RejectionList list = from_decision_log(
      [&] { return call.sources.rejections.find({uid, decisions::Rejection::kMostKept}); });
  return json_page([&](const JsonMembers& out) {
    out.objects("rejections", std::views::reverse(list.rejections),
                [&](const decisions::Rejection& each) {
                  out.count("time", each.time / 1000);
                  out.text("request", each.request);
                  out.text("rule", each.rule);
                  out.json.key("message").text(each.message);
                });
  });
}

http::Page show_rule(const Call& call) {
  const std::vector<decisions::RuleExample> examples =
      from_decision_log([&] { return call.sources.rejections.examples_of(call.subject); });
  return json_page([&](const JsonMembers& out) {
    out.objects("examples", examples, [&](const decisions::RuleExample& each) {
      out.count("time", each.time / 1000);
      out.text("user", user_name_or_number(each.uid));
      out.text("mode", each.mode);
      out.flag("is_rejection", each.is_rejection);
      out.text("request", each.request);
      out.json.key("effect").text(each.effect);
    });
  });
}

}  // namespace steward::portal
