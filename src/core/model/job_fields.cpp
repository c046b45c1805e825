#include "core/model/job_fields.h"

#include <algorithm>
#include <array>

namespace steward {
namespace {

using enum UpdateStage;

constexpr std::array kFields{
    Field("account", &JobSpec::account, placement),
    Field("acctg_freq", &JobSpec::acctg_freq, never),
    Field("admin_comment", &JobSpec::admin_comment, early),
    Field("alloc_node", &JobSpec::alloc_node, never),
    Field("array_inx", &JobSpec::array_inx, never),
    Field("batch_features", &JobSpec::batch_features, never),
    Field("begin_time", &JobSpec::begin_time, late),
    Field("comment", &JobSpec::comment, early),
    Field("container", &JobSpec::container, never),
    Field("core_spec", &JobSpec::core_spec, memory),
    Field("cores_per_socket", &JobSpec::cores_per_socket, memory),
    Field("cpus_per_task", &JobSpec::cpus_per_task, cpus),
    Field("cpus_per_tres", &JobSpec::cpus_per_tres, tres),
    Field("deadline", &JobSpec::deadline, memory),
    Field("dependency", &JobSpec::dependency, late),
    Field("enforce_binding", &JobSpec::enforce_binding, never),
    Field("exc_nodes", &JobSpec::exc_nodes, early),
    Field("features", &JobSpec::features, features),
    Field("licenses", &JobSpec::licenses, late),
    Field("mail_user", &JobSpec::mail_user, late),
    Field("max_nodes", &JobSpec::max_nodes, nodes),
    Field("mem_per_tres", &JobSpec::mem_per_tres, tres),
    Field("min_cpus", &JobSpec::min_cpus, cpus),
    Field("min_mem_per_cpu", &JobSpec::min_mem_per_cpu, memory),
    Field("min_mem_per_node", &JobSpec::min_mem_per_node, memory),
    Field("min_nodes", &JobSpec::min_nodes, nodes),
    Field("name", &JobSpec::name, late),
    Field("network", &JobSpec::network, late),
    Field("ntasks_per_core", &JobSpec::ntasks_per_core, never),
    Field("ntasks_per_node", &JobSpec::ntasks_per_node, late),
    Field("ntasks_per_socket", &JobSpec::ntasks_per_socket, late),
    Field("ntasks_per_tres", &JobSpec::ntasks_per_tres, never),
    Field("num_tasks", &JobSpec::num_tasks, tasks),
    Field("overcommit", &JobSpec::overcommit, never),
    Field("partition", &JobSpec::partition, placement),
    Field("pn_min_cpus", &JobSpec::pn_min_cpus, cpus),
    Field("pn_min_tmp_disk", &JobSpec::pn_min_tmp_disk, memory),
    Field("prefer", &JobSpec::prefer, prefer),
    Field("qos", &JobSpec::qos, placement),
    Field("req_nodes", &JobSpec::req_nodes, early),
    Field("req_switch", &JobSpec::req_switch, early),
    Field("requeue", &JobSpec::requeue, memory),
    Field("reservation", &JobSpec::reservation, placement),
    Field("shared", &JobSpec::shared, memory),
    Field("sockets_per_node", &JobSpec::sockets_per_node, memory),
    Field("std_err", &JobSpec::std_err, late),
    Field("std_in", &JobSpec::std_in, late),
    Field("std_out", &JobSpec::std_out, late),
    Field("threads_per_core", &JobSpec::threads_per_core, memory),
    Field("time_limit", &JobSpec::time_limit, time),
    Field("time_min", &JobSpec::time_min, time),
    Field("tres_per_job", &JobSpec::tres_per_job, tres),
    Field("tres_per_node", &JobSpec::tres_per_node, tres),
    Field("tres_per_socket", &JobSpec::tres_per_socket, tres),
    Field("tres_per_task", &JobSpec::tres_per_task, tres),
    Field("use_min_nodes", &JobSpec::use_min_nodes, never),
    Field("wait4switch", &JobSpec::wait4switch, early),
    Field("wckey", &JobSpec::wckey, late),
    Field("work_dir", &JobSpec::work_dir, late),
};

static_assert(std::ranges::is_sorted(kFields, {}, &Field::name));

constexpr size_t kTextFields = std::ranges::count(kFields, nullptr, &Field::number);
static_assert(sizeof(JobSpec) ==
                  kTextFields * sizeof(Text) + (kFields.size() - kTextFields) * sizeof(Number),
              "every member of JobSpec needs a row in kFields");

}  // namespace

bool JobSpec::operator==(const JobSpec& other) const = default;

FieldValue Field::get(const JobSpec& job) const {
  if (text != nullptr) {
    if (const Text& value = job.*text) return *value;
  } else if (const Number& value = job.*number) {
    return *value;
  }
  return {};
}

void Field::set(JobSpec& job, FieldValue value) const {
  const bool unset = std::holds_alternative<std::monostate>(value);
  if (text != nullptr) {
    job.*text = unset ? Text() : std::get<std::string>(std::move(value));
  } else {
    job.*number = unset ? Number() : std::get<uint64_t>(value);
  }
}

std::span<const Field> job_fields() { return kFields; }

const Field* find_field(std::string_view name) {
  const auto* found = std::ranges::lower_bound(kFields, name, {}, &Field::name);
  return found != kFields.end() && found->name == name ? found : nullptr;
}

const Field& field_of(Text JobSpec::* member) {
  return *std::ranges::find(kFields, member, &Field::text);
}

const Field& field_of(Number JobSpec::* member) {
  return *std::ranges::find(kFields, member, &Field::number);
}

std::string to_string(const FieldValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* number = std::get_if<uint64_t>(&value)) {
    return *number == kUnlimited ? "unlimited" : std::to_string(*number);
  }
  return "unset";
}

std::vector<Edit> differences(const JobSpec& from, const JobSpec& to) {
  std::vector<Edit> edits;
  for (const Field& field : kFields) {
    if (field.text != nullptr ? from.*field.text != to.*field.text
                              : from.*field.number != to.*field.number)
      edits.push_back({&field, field.get(from), field.get(to)});
  }
  return edits;
}

JobSpec updated(JobSpec job, const JobSpec& changes) {
  // Slurm keeps both kinds of memory request in one field.
  if (changes.min_mem_per_cpu || changes.min_mem_per_node) {
    job.min_mem_per_cpu = job.min_mem_per_node = std::nullopt;
  }
  for (const Field& field : kFields) {
    if (field.stage == never || !field.is_set(changes)) continue;
    const bool clears = field.text != nullptr && text_of(changes.*field.text).empty();
    field.set(job, clears ? FieldValue() : field.get(changes));
  }
  if (changes.network == "none") job.network.reset();
  if (job.max_nodes == 0U) job.max_nodes.reset();
  return job;
}

JobSpec partly_updated(JobSpec before, const JobSpec& after, UpdateStage last) {
  for (const Field& field : kFields) {
    if (field.stage <= last) field.set(before, field.get(after));
  }
  return before;
}

}  // namespace steward
