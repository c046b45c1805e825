// `steward usage`: who has reserved most without using it.
#include "commands/usage/usage.h"
#include "core/cli/since.h"
#include "core/os/unix_users.h"
#include "server/client/locate.h"
#include "server/client/usage_queries.h"

namespace steward::commands {
namespace {

using usage::WasteQuery;

template <class Enum, size_t kSize>
Enum named_value(const std::array<std::string_view, kSize>& names, std::string_view name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

Strings waste_row(std::string name, const usage::Waste& waste, const std::string& currency) {
  Strings row{std::move(name), std::to_string(waste.runs)};
  const auto add = [&](int64_t unused, int64_t reserved, double per_hour) {
    const auto all = static_cast<double>(reserved);
    const auto rest = static_cast<double>(unused);
    row.push_back(fmt::format("{:.2f}", all / per_hour));
    row.push_back(fmt::format("{:.2f}", rest / per_hour));
    row.push_back(reserved == 0 ? "" : fmt::format("{:.0f}", 100 * (all - rest) / all));
  };
  add(waste.unused_cpu_seconds, waste.cpu_seconds, 3600);
  add(waste.unused_gpu_seconds, waste.gpu_seconds, 3600);
  add(waste.unused_memory_seconds, waste.memory_seconds, 3600 * 1024);
  for (const Money amount : {waste.cost, waste.wasted})
    row.push_back(currency.empty() ? "" : in_cents(amount).text(2));
  row.push_back(currency);
  return row;
}

Strings ranking_notes(const usage::WasteRanking& ranking, const WasteQuery& query) {
  Strings notes;
  if (ranking.rows.empty())
    notes.emplace_back("No measured run that you may see has ended in that time.");
  if (ranking.row_count > ranking.rows.size())
    notes.push_back(fmt::format("These are the first {} of {}; --top 0 shows all.",
                                ranking.rows.size(), ranking.row_count));
  if (ranking.unmeasured_runs > 0)
    notes.push_back(fmt::format("Not counted, because the agents did not measure all of it: {}.",
                                counted(static_cast<uint64_t>(ranking.unmeasured_runs), "run")));
  notes.push_back(coverage_note(query.since, ranking.earliest, ranking.latest));
  return notes;
}

}  // namespace

std::string coverage_note(UnixTime since, UnixTime earliest, UnixTime latest) {
  if (since > latest) return fmt::format("Runs are recorded only up to {}.", time_text(latest));
  return fmt::format("This covers the runs that ended from {}{} to {}.",
                     time_text(std::max(since, earliest)),
                     since < earliest ? ", when measuring began," : "", time_text(latest));
}

int rank_usage(const std::string& config, const UsageOptions& options) {
  WasteQuery query{.by = named_value<WasteQuery::By>(WasteQuery::kByNames, options.by),
                   .order = named_value<WasteQuery::Order>(WasteQuery::kOrderNames, options.sort),
                   .since = cli::read_since(options.since),
                   .account = options.account,
                   .limit = options.top == 0 ? size_t{INT32_MAX} : options.top};
  if (!options.user.empty()) query.uid = uid_of(options.user);
  std::optional<ConfigFiles> files = server::client_config(config);
  const auto ranking = usage::WasteRanking::deserialize(server::client_for(files).ask(
      WasteQuery::kPath, query.serialized(), std::chrono::minutes(5)));

  const bool lacks_gpus = ranking.total.gpu_seconds == 0;
  const bool lacks_money = ranking.currency.empty();
  cli::Table table{.columns = {{options.by},
                               {"runs", true},
                               {"cpu_hours", true, true},
                               {"unused_cpu_hours", true},
                               {"cpu%", true},
                               {"gpu_hours", true, true},
                               {"unused_gpu_hours", true, lacks_gpus},
                               {"gpu%", true, lacks_gpus},
                               {"gib_hours", true, true},
                               {"unused_gib_hours", true},
                               {"mem%", true},
                               {"cost", true, lacks_money},
                               {"wasted", true, lacks_money},
                               {"currency", false, lacks_money}},
                   .notes = ranking_notes(ranking, query)};
  for (const auto& [name, waste] : ranking.rows)
    table.rows.push_back(waste_row(name, waste, ranking.currency));
  if (ranking.row_count > 1) table.totals = waste_row("Total", ranking.total, ranking.currency);
  cli::print_table(table, options.format);
  return 0;
}

}  // namespace steward::commands
