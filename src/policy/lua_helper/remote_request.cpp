#include "policy/lua_helper/remote_request.h"

#include "slurm/lua/job_desc.h"

namespace steward::policy::lua {
namespace {

using Topic = Question::Topic;

Strings as_texts(const Values& values) {
  Strings texts;
  texts.reserve(values.size());
  for (const ScriptValue& value : values) texts.push_back(std::get<std::string>(value));
  return texts;
}

uint32_t as_job_id(const ScriptValue& value) {
  return static_cast<uint32_t>(std::get<double>(value));
}

}  // namespace

void RemoteRequest::begin(Run run) {
  run_ = std::move(run);
  assigned_.clear();
  if (run_.has_new_partitions) partitions_.clear();
  if (!run_.is_new_request) return;
  columns_.clear();
  reservations_.clear();
  last_job_change_.reset();
}

ScriptValue RemoteRequest::job_desc_field(std::string_view name) {
  using slurm::JobDesc;
  if (name == "user_name") return values_of(run_.user_name).at(0);
  const auto changes_it = [&](const std::string& field) {
    return JobDesc::shares_storage(field, name);
  };
  const std::optional<size_t> index = JobDesc::plain_index(name);
  if (index && std::ranges::none_of(assigned_, changes_it)) return run_.job.at(*index);
  return link_.ask({Topic::job_desc_field, std::string(name)}).at(0);
}

void RemoteRequest::assign(std::string field, ScriptValue value) {
  if (slurm::JobDesc::is_simple_assignment(field, value)) {
    run_.job.at(slurm::JobDesc::plain_index(field).value()) = value;
  } else if (!contains(assigned_, field)) {
    assigned_.push_back(field);
  }
  link_.queue(Assign{std::move(field), std::move(value)});
}

/// One question takes about as long as 50 values of a column. So a script that goes through
/// slurm.jobs gets the whole column, once its single questions have cost as much as that would.
ScriptValue RemoteRequest::job_rec_field(uint32_t job_id, const std::string& name) {
  Column& column = columns_[name];
  const bool is_large = name == "script" || name == "argv" || name == "spank_job_env";
  if (!is_large && column.values.size() > std::max<size_t>(job_count_ / 50, 8) &&
      !std::exchange(column.was_read_whole, true)) {
    Values all = link_.ask({Topic::job_rec_column, name});
    column.values.reserve(all.size() / 2);
    for (size_t i = 0; i + 1 < all.size(); i += 2)
      column.values[as_job_id(all[i])] = std::move(all[i + 1]);
  }
  if (const auto known = column.values.find(job_id); known != column.values.end())
    return known->second;
  ScriptValue value = link_.ask({Topic::job_rec_field, name, job_id}).at(0);
  if (!is_large) column.values[job_id] = value;
  return value;
}

std::vector<uint32_t> RemoteRequest::job_ids() {
  std::vector<uint32_t> ids;
  for (const ScriptValue& id : link_.ask({Topic::job_ids})) ids.push_back(as_job_id(id));
  job_count_ = ids.size();
  return ids;
}

double RemoteRequest::last_job_change() {
  if (!last_job_change_) {
    const Values time = link_.ask({Topic::last_job_change});
    last_job_change_ = time.empty() ? -1 : std::get<double>(time.front());
  }
  return *last_job_change_;
}

Strings RemoteRequest::usable_partitions() const {
  return as_texts(values_of(run_.usable_partitions));
}

Strings RemoteRequest::reservation_names() {
  return as_texts(link_.ask({Topic::reservation_names}));
}

ScriptValue RemoteRequest::record_field(Topic kind, const std::string& name,
                                        std::string_view field) {
  auto& records = kind == Topic::partition ? partitions_ : reservations_;
  if (!records.contains(name)) {
    Values pairs = link_.ask({kind, name});
    ScriptFields& fields = records[name];
    for (size_t i = 0; i + 1 < pairs.size(); i += 2)
      fields[std::get<std::string>(pairs[i])] = std::move(pairs[i + 1]);
  }
  const ScriptFields& fields = records[name];
  const auto found = fields.find(field);
  return found == fields.end() ? ScriptValue() : found->second;
}

Values RemoteRequest::qos_priority(std::string name) {
  return link_.ask({Topic::qos_priority, std::move(name)});
}

}  // namespace steward::policy::lua
