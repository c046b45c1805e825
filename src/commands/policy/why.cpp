#include <unistd.h>

#include "commands/commands.h"
#include "core/cli/layout.h"
#include "core/os/unix_users.h"
#include "policy/workbench/explanation.h"
#include "server/client/locate.h"
#include "server/client/rejections.h"

namespace steward::commands {
namespace {

using decisions::Rejection;
using decisions::RejectionList;

std::string rejections_json(const RejectionList& list) {
  std::string text;
  JsonWriter json(text);
  json.object([&] {
    json.key("rejections").array(list.rejections, [&](const Rejection& each) {
      json.object([&] {
        json.key("time").number(static_cast<uint64_t>(each.time / 1000));
        json.key("request").text(each.request);
        json.key("rule").text(each.rule);
        json.key("message").text(each.message);
      });
    });
    json.key("complete").boolean(list.is_complete);
  });
  return text + '\n';
}

std::string rejections_text(const RejectionList& list, const std::string& user) {
  const auto paint = cli::Palette::for_stdout();
  std::string text;
  for (const Rejection& each : list.rejections) {
    text += fmt::format(
        "{}  {}\n  Rejected by {}\n{}\n", paint(cli::Colour::bold, time_text(each.time / 1000)),
        each.request,
        each.rule.empty() ? "the submit policy" : "rule " + paint(cli::Colour::red, each.rule),
        workbench::indented(each.message, 4));
  }
  if (!list.is_complete) {
    text += "stewardd is still reading the decision log, so some rejections may be missing.\n";
  } else if (list.rejections.empty()) {
    text += fmt::format("The submit policy has rejected no request of {} in the last {} days.\n",
                        user.empty() ? "yours" : printable(user), Rejection::kDaysKept);
  }
  return text +
         "Slurm may also refuse a request itself, for example for its own limits. Those are not "
         "listed.\n";
}

}  // namespace

int why(const std::string& config, const WhyOptions& options) {
  const decisions::RejectionQuery query{options.user.empty() ? getuid() : uid_of(options.user),
                                        options.count};
  std::optional<ConfigFiles> files = server::client_config(config);
  const auto list = RejectionList::deserialize(server::client_for(files).ask(
      decisions::RejectionQuery::kPath, query.serialized(), std::chrono::seconds(30)));
  cli::print(options.json ? rejections_json(list) : rejections_text(list, options.user));
  cli::flush();
  return 0;
}

}  // namespace steward::commands
