#include "policy/lua/answers.h"

namespace steward::policy::lua {
namespace {

/// A user whom the database does not know has no name and no groups, as under Slurm.
const User& owner_in(const Call& call) {
  const auto& user = call.context().user;
  if (!user) throw NotYetKnown("the user database");
  if (user->has_failed) throw Error("{}", user->error);
  return *user;
}

bool may_use(const Partition& partition, const Call& call) {
  if (call.request().owner == 0) return !partition.bars_root;
  if (partition.is_root_only && call.request().sender != 0) return false;
  if (partition.allowed_groups.empty()) return true;
  return std::ranges::any_of(owner_in(call).groups, [&](const std::string& group) {
    return contains(partition.allowed_groups, group);
  });
}

const std::vector<Reservation>& reservations_in(const Call& call) {
  if (!call.context().reservations) throw NotYetKnown("the list of reservations");
  return *call.context().reservations;
}

template <class Record>
Values fields_of_record(const std::vector<Record>& records, const std::string& name) {
  Values fields;
  const auto found = std::ranges::find(records, name, &Record::name);
  if (found == records.end()) return fields;
  for (const auto& [field, value] : found->for_scripts) fields.insert(fields.end(), {field, value});
  return fields;
}

Values field_of_all_jobs(const std::string& field, const Call& call) {
  Values column;
  for (const uint32_t id : call.controller()->job_ids()) {
    // The module times out anyway, and the controller must not go on working for it.
    if (column.size() % 1024 == 0 && Clock::now() > call.deadline()) break;
    column.emplace_back(static_cast<double>(id));
    column.push_back(call.controller()->job_field(id, field.c_str()));
  }
  return column;
}

Values find_values(const Question& question, const Call& call) {
  using enum Question::Topic;
  const slurm::Controller* controller = call.controller();
  Values values;
  switch (question.topic) {
    case job_desc_field: return {call.job().get(question.name)};
    case partition: return fields_of_record(call.context().cluster->partitions, question.name);
    case reservation: return fields_of_record(reservations_in(call), question.name);
    case reservation_names:
      for (const Reservation& each : reservations_in(call)) values.emplace_back(each.name);
      break;
    case job_rec_field:
    case job_rec_column:
      if (controller == nullptr) throw Error("job_rec can be read only in slurmctld");
      if (question.topic == job_rec_column) return field_of_all_jobs(question.name, call);
      return {controller->job_field(question.job_id, question.name.c_str())};
    case job_ids:
      if (controller == nullptr) break;
      for (const uint32_t id : controller->job_ids()) values.emplace_back(static_cast<double>(id));
      break;
    case last_job_change:
      if (controller == nullptr) break;
      return {static_cast<double>(controller->last_job_change())};
    case qos_priority:
      if (controller == nullptr) break;
      if (const auto priority = controller->qos_priority(question.name))
        return {static_cast<double>(*priority)};
      break;
    case source: break;
  }
  return values;
}

}  // namespace

Answer answer_with(const std::function<Values()>& find) {
  try {
    return {.values = find()};
  } catch (const NotYetKnown& missing) {
    return {.ending = Ending::not_yet_known, .cause = missing.what()};
  } catch (const std::exception& error) {
    return {.ending = Ending::error, .cause = error.what()};
  }
}

Answer answer(const Question& question, const Call& call) {
  return answer_with([&] { return find_values(question, call); });
}

Answer user_name_for(const Call& call) {
  return answer_with([&] {
    const std::string& name = owner_in(call).name;
    return Values{name.empty() ? ScriptValue() : name};
  });
}

Answer usable_partitions_for(const Call& call) {
  return answer_with([&] {
    Values names;
    for (const Partition& partition : call.context().cluster->partitions) {
      if (may_use(partition, call)) names.emplace_back(partition.name);
    }
    return names;
  });
}

}  // namespace steward::policy::lua
