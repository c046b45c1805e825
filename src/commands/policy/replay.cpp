#include <future>

#include "commands/commands.h"
#include "commands/policy/replay_report.h"
#include "core/cli/progress.h"
#include "core/os/line_blocks.h"
#include "policy/replay/replayer.h"

namespace steward::commands {
namespace {

using policy::Replayer;
using policy::Summary;

/// Without a replayer, this counts what the rules in shadow mode did.
void summarize_line(std::string_view line, Summary::Place place,
                    const std::optional<Replayer>& replayer, Summary& summary) {
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  if (trim(line).empty()) return;
  try {
    policy::Record record = policy::read_record(line);
    // The client sent the request again, and that attempt has its own line.
    if (record.decision.answer == policy::Answer::retry) return;
    if (replayer) {
      replayer->replay(record, place, summary);
    } else {
      summary.count(record, place, policy::changes_in_shadow(record.decision));
    }
  } catch (const Error& error) {
    summary.count_damage(place, error.what());
  }
}

std::string why_nothing_replayed(const Summary& summary) {
  Strings all;
  for (const auto& [rule, causes] : summary.inaccuracies) {
    for (const auto& [cause, count] : causes) {
      if (!contains(all, cause)) all.push_back(cause);
    }
  }
  return all.empty() ? "the log has no decisions" : join(all, "; ");
}

Summary summarize_logs(const ReplayOptions& options, const std::optional<Replayer>& replayer) {
  LineBlocks blocks(options.logs);
  cli::Progress progress("Replaying", blocks.total_bytes());
  const auto work = [&] {
    Summary part{.most_examples = options.examples};
    for (LineBlocks::Block block; blocks.next(block); progress.advance(block.text.size())) {
      for (uint64_t number = block.first_line; const std::string_view line : lines_of(block.text))
        summarize_line(line, {block.file, number++}, replayer, part);
    }
    return part;
  };

  // Lua may remember earlier jobs, so it gets them in order.
  const unsigned threads =
      options.runs_lua ? 1 : std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  std::vector<std::future<Summary>> parts(threads);
  for (auto& part : parts) part = std::async(std::launch::async, work);
  Summary summary{.most_examples = options.examples};
  for (auto& part : parts) summary.merge(part.get());
  return summary;
}

}  // namespace

int replay(const std::string& config, const ReplayOptions& options) {
  std::optional<Replayer> replayer;
  if (!options.shadow) {
    ConfigFiles files(config);
    replayer.emplace(policy::Policy::load(files), options.runs_lua);
  }
  const Summary summary = summarize_logs(options, replayer);

  for (const auto& [place, cause] : summary.first_damage) {
    const std::string first =
        fmt::format("{}:{}: {}", options.logs[place.first], place.second, cause);
    if (summary.decisions == 0 && summary.inaccuracies.empty()) throw Error("{}", first);
    fmt::print(stderr, "warning: {}\nwarning: lines left out as damaged: {}\n", first,
               summary.damaged_lines);
  }
  if (summary.decisions == 0)
    throw Error("nothing could be replayed: {}", why_nothing_replayed(summary));
  fmt::print("{}", (options.json ? replay_json : replay_report)(summary, options.logs));
  return 0;
}

}  // namespace steward::commands
