#include "server/client/usage_queries.h"

#include "core/base/json_row.h"
#include "core/model/measurement_format.h"

namespace steward {

template <>
constexpr auto kColumns<usage::RunQuery> = std::tuple(
    &usage::RunQuery::job_ids, &usage::RunQuery::array_id, &usage::RunQuery::uid,
    &usage::RunQuery::since, &usage::RunQuery::idle_seconds, &usage::RunQuery::wants_series,
    &usage::RunQuery::after_job_id, &usage::RunQuery::page_size);
template <>
constexpr auto kColumns<usage::RunPage::Heading> =
    std::tuple(&usage::RunPage::Heading::earliest, &usage::RunPage::Heading::latest,
               &usage::RunPage::Heading::shows_all_users, &usage::RunPage::Heading::has_more,
               &usage::RunPage::Heading::currency);
template <>
constexpr auto kColumns<usage::Waste> = std::tuple(
    &usage::Waste::runs, &usage::Waste::cpu_seconds, &usage::Waste::unused_cpu_seconds,
    &usage::Waste::gpu_seconds, &usage::Waste::unused_gpu_seconds, &usage::Waste::memory_seconds,
    &usage::Waste::unused_memory_seconds, &usage::Waste::cost, &usage::Waste::wasted);
template <>
constexpr auto kColumns<usage::WasteQuery> =
    std::tuple(&usage::WasteQuery::by, &usage::WasteQuery::order, &usage::WasteQuery::since,
               &usage::WasteQuery::before, &usage::WasteQuery::uid, &usage::WasteQuery::account,
               &usage::WasteQuery::limit);
template <>
constexpr auto kColumns<usage::WasteRanking::Row> =
    std::tuple(&usage::WasteRanking::Row::name, &usage::WasteRanking::Row::waste);
template <>
constexpr auto kColumns<usage::WasteRanking> = std::tuple(
    &usage::WasteRanking::rows, &usage::WasteRanking::row_count, &usage::WasteRanking::total,
    &usage::WasteRanking::unmeasured_runs, &usage::WasteRanking::currency,
    &usage::WasteRanking::earliest, &usage::WasteRanking::latest);

}  // namespace steward

namespace steward::usage {

std::string RunQuery::serialized() const { return row_of(*this); }
RunQuery RunQuery::deserialize(std::string_view text) { return from_row<RunQuery>(text); }

std::string RunPage::line_of(const Heading& heading) {
  return fmt::format("heading\t{}\n", row_of(heading));
}

std::string RunPage::run_line(std::string_view serialized_run, std::string_view series) {
  return fmt::format("run\t{}\t{}\n", serialized_run, series);
}

std::string RunPage::line_of(const NodeReport& report) {
  return fmt::format("report\t{}\n", serialized(report));
}

RunPage RunPage::deserialize(std::string_view text) {
  RunPage page;
  const std::vector<std::string_view> lines = lines_of(text);
  page.runs.reserve(lines.size());
  for (const std::string_view line : lines) {
    std::vector<std::string_view> fields = fields_of(line, '\t');
    fields.resize(3);
    if (fields[0] == "heading") page.heading = from_row<Heading>(fields[1]);
    if (fields[0] == "report") page.reports.push_back(read_node_report(fields[1]));
    if (fields[0] == "run")
      page.runs.push_back({read_recorded_run(fields[1]), std::string(fields[2])});
  }
  return page;
}

RunPage ask_for_runs(const http::Client& stewardd, const RunQuery& query,
                     std::chrono::seconds timeout) {
  return RunPage::deserialize(stewardd.ask(RunQuery::kPath, query.serialized(), timeout));
}

void add_later_pages(const http::Client& stewardd, RunQuery query, std::chrono::seconds timeout,
                     RunPage& all) {
  for (bool has_more = all.heading.has_more; has_more && !all.runs.empty();) {
    query.since = all.runs.back().record.end;
    query.after_job_id = all.runs.back().record.id;
    RunPage page = ask_for_runs(stewardd, query, timeout);
    has_more = page.heading.has_more;
    all.runs.insert(all.runs.end(), std::move_iterator(page.runs.begin()),
                    std::move_iterator(page.runs.end()));
  }
}

void Waste::operator+=(const Waste& more) {
  for (const auto member :
       {&Waste::runs, &Waste::cpu_seconds, &Waste::unused_cpu_seconds, &Waste::gpu_seconds,
        &Waste::unused_gpu_seconds, &Waste::memory_seconds, &Waste::unused_memory_seconds})
    this->*member += more.*member;
  cost += more.cost;
  wasted += more.wasted;
}

std::string WasteQuery::serialized() const { return row_of(*this); }

WasteQuery WasteQuery::deserialize(std::string_view text) {
  auto query = from_row<WasteQuery>(text);
  if (query.by > By::job || query.order > Order::memory)
    throw Error("this stewardd does not know that ranking");
  return query;
}

std::string WasteRanking::serialized() const { return row_of(*this); }
WasteRanking WasteRanking::deserialize(std::string_view text) {
  return from_row<WasteRanking>(text);
}

}  // namespace steward::usage
