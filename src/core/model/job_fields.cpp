#include "core/model/job_fields.h"

#include <algorithm>
#include <array>

namespace steward {
namespace {

using enum UpdateStage;
using Form = FieldForm;

constexpr std::array kFields{
    Field("account", &JobSpec::account, placement, {.option = "--account", .has_default = true}),
    Field("acctg_freq", &JobSpec::acctg_freq, never,
          {.option = "--acctg-freq", .form = Form::list}),
    Field("admin_comment", &JobSpec::admin_comment, early),
    Field("alloc_node", &JobSpec::alloc_node, never, {.has_default = true}),
    Field("array_inx", &JobSpec::array_inx, never, {.option = "--array", .alias = "array"}),
    Field("batch_features", &JobSpec::batch_features, never,
          {.option = "--batch", .form = Form::features}),
    Field("begin_time", &JobSpec::begin_time, late,
          {.option = "--begin", .alias = "begin", .has_default = true}),
    Field("comment", &JobSpec::comment, early, {.option = "--comment"}),
    Field("container", &JobSpec::container, never, {.option = "--container", .form = Form::path}),
    Field("core_spec", &JobSpec::core_spec, memory, {.option = "--core-spec"}),
    Field("cores_per_socket", &JobSpec::cores_per_socket, memory, {.option = "--cores-per-socket"}),
    Field("cpus_per_task", &JobSpec::cpus_per_task, cpus,
          {.option = "--cpus-per-task", .has_default = true}),
    Field("cpus_per_tres", &JobSpec::cpus_per_tres, tres,
          {.option = "--cpus-per-gpu", .form = Form::resources}),
    Field("deadline", &JobSpec::deadline, memory, {.option = "--deadline"}),
    Field("dependency", &JobSpec::dependency, late, {.option = "--dependency"}),
    Field("enforce_binding", &JobSpec::enforce_binding, never,
          {.option = "--gres-flags=enforce-binding", .form = Form::flag}),
    Field("exc_nodes", &JobSpec::exc_nodes, early,
          {.option = "--exclude", .form = Form::hosts, .alias = "exclude"}),
    Field("features", &JobSpec::features, features,
          {.option = "--constraint", .form = Form::features, .alias = "constraint"}),
    Field("licenses", &JobSpec::licenses, late, {.option = "--licenses", .form = Form::licenses}),
    Field("mail_type", &JobSpec::mail_type, late,
          {.option = "--mail-type", .form = Form::mail_types}),
    Field("mail_user", &JobSpec::mail_user, late,
          {.option = "--mail-user", .form = Form::list, .has_default = true}),
    Field("max_nodes", &JobSpec::max_nodes, nodes, {.has_default = true}),
    Field("mem_per_tres", &JobSpec::mem_per_tres, tres,
          {.option = "--mem-per-gpu", .form = Form::resources}),
    Field("min_cpus", &JobSpec::min_cpus, cpus, {.has_default = true}),
    Field("min_mem_per_cpu", &JobSpec::min_mem_per_cpu, memory,
          {.option = "--mem-per-cpu", .form = Form::mebibytes}),
    Field("min_mem_per_node", &JobSpec::min_mem_per_node, memory,
          {.option = "--mem", .form = Form::mebibytes}),
    Field("min_nodes", &JobSpec::min_nodes, nodes, {.option = "--nodes", .has_default = true}),
    Field("name", &JobSpec::name, late, {.option = "--job-name"}),
    Field("network", &JobSpec::network, late, {.option = "--network", .form = Form::list}),
    Field("nice", &JobSpec::nice, memory, {.option = "--nice", .form = Form::nice}),
    Field("ntasks_per_core", &JobSpec::ntasks_per_core, never, {.option = "--ntasks-per-core"}),
    Field("ntasks_per_node", &JobSpec::ntasks_per_node, late, {.option = "--ntasks-per-node"}),
    Field("ntasks_per_socket", &JobSpec::ntasks_per_socket, late,
          {.option = "--ntasks-per-socket"}),
    Field("ntasks_per_tres", &JobSpec::ntasks_per_tres, never, {.option = "--ntasks-per-gpu"}),
    Field("num_tasks", &JobSpec::num_tasks, tasks, {.option = "--ntasks", .has_default = true}),
    Field("overcommit", &JobSpec::overcommit, never,
          {.option = "--overcommit", .form = Form::flag}),
    Field("partition", &JobSpec::partition, placement,
          {.option = "--partition", .form = Form::list, .has_default = true}),
    Field("pn_min_cpus", &JobSpec::pn_min_cpus, cpus, {.option = "--mincpus", .has_default = true}),
    Field("pn_min_tmp_disk", &JobSpec::pn_min_tmp_disk, memory,
          {.option = "--tmp", .form = Form::mebibytes, .alias = "tmp"}),
    Field("prefer", &JobSpec::prefer, prefer, {.option = "--prefer", .form = Form::features}),
    Field("qos", &JobSpec::qos, placement,
          {.option = "--qos", .form = Form::list, .has_default = true}),
    Field("req_nodes", &JobSpec::req_nodes, early,
          {.option = "--nodelist", .form = Form::hosts, .alias = "nodelist"}),
    Field("req_switch", &JobSpec::req_switch, early, {.option = "--switches"}),
    Field("requeue", &JobSpec::requeue, memory,
          {.option = "--requeue", .form = Form::flag, .has_default = true}),
    Field("reservation", &JobSpec::reservation, placement,
          {.option = "--reservation", .form = Form::list}),
    Field("shared", &JobSpec::shared, memory,
          {.option = "--exclusive", .form = Form::sharing, .alias = "exclusive"}),
    Field("sockets_per_node", &JobSpec::sockets_per_node, memory, {.option = "--sockets-per-node"}),
    Field("std_err", &JobSpec::std_err, late, {.option = "--error", .form = Form::path}),
    Field("std_in", &JobSpec::std_in, late,
          {.option = "--input", .form = Form::path, .has_default = true}),
    Field("std_out", &JobSpec::std_out, late, {.option = "--output", .form = Form::path}),
    Field("threads_per_core", &JobSpec::threads_per_core, memory, {.option = "--threads-per-core"}),
    Field("time_limit", &JobSpec::time_limit, time,
          {.option = "--time", .form = Form::minutes, .has_default = true}),
    Field("time_min", &JobSpec::time_min, time, {.option = "--time-min", .form = Form::minutes}),
    Field("tres_per_job", &JobSpec::tres_per_job, tres,
          {.option = "--gpus", .form = Form::resources}),
    Field("tres_per_node", &JobSpec::tres_per_node, tres,
          {.option = "--gres", .form = Form::resources}),
    Field("tres_per_socket", &JobSpec::tres_per_socket, tres,
          {.option = "--gpus-per-socket", .form = Form::resources}),
    Field("tres_per_task", &JobSpec::tres_per_task, tres,
          {.option = "--gpus-per-task", .form = Form::resources}),
    Field("use_min_nodes", &JobSpec::use_min_nodes, never,
          {.option = "--use-min-nodes", .form = Form::flag}),
    Field("wait4switch", &JobSpec::wait4switch, early),
    Field("wckey", &JobSpec::wckey, late, {.option = "--wckey"}),
    Field("work_dir", &JobSpec::work_dir, late, {.option = "--chdir", .form = Form::path}),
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

const Field* find_field_for_rules(std::string_view name) {
  const auto* found = std::ranges::find(kFields, name, &Field::usual_name);
  return found != kFields.end() ? found : find_field(name);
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
