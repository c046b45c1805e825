#include "slurm/api/job_descriptor.h"

#include <array>
#include <cstring>

#include "core/model/field_text.h"

namespace steward::slurm {
namespace {

using Desc = job_desc_msg_t;

// The longest accepted texts. None is shorter than Slurm's own limit, where Slurm has one.
constexpr size_t kName = kSmallestTextLimit;
constexpr size_t kPath = 4096;
constexpr size_t kList = size_t{1} << 20;

static_assert(kNiceOffset == NICE_OFFSET && kExclusiveKinds[JOB_SHARED_USER] == "user" &&
              kExclusiveKinds[JOB_SHARED_MCS] == "mcs");
static_assert(kMailTypes.front().bits ==
              (MAIL_JOB_BEGIN | MAIL_JOB_END | MAIL_JOB_FAIL | MAIL_JOB_REQUEUE |
               MAIL_JOB_STAGE_OUT | MAIL_INVALID_DEPEND));

struct TextField {
  Text JobSpec::* ours;
  char* Desc::* theirs;
  size_t longest;
};

struct NumberField {
  Number JobSpec::* ours;
  std::variant<uint8_t Desc::*, uint16_t Desc::*, uint32_t Desc::*, time_t Desc::*> theirs;
};

constexpr std::array kTextFields{
    TextField{&JobSpec::account, &Desc::account, kName},
    TextField{&JobSpec::acctg_freq, &Desc::acctg_freq, kPath},
    TextField{&JobSpec::admin_comment, &Desc::admin_comment, kList},
    TextField{&JobSpec::alloc_node, &Desc::alloc_node, kName},
    TextField{&JobSpec::array_inx, &Desc::array_inx, kPath},
    TextField{&JobSpec::batch_features, &Desc::batch_features, kPath},
    TextField{&JobSpec::comment, &Desc::comment, kName},
    TextField{&JobSpec::container, &Desc::container, kPath},
    TextField{&JobSpec::cpus_per_tres, &Desc::cpus_per_tres, kName},
    TextField{&JobSpec::dependency, &Desc::dependency, kList},
    TextField{&JobSpec::exc_nodes, &Desc::exc_nodes, kList},
    TextField{&JobSpec::features, &Desc::features, kName},
    TextField{&JobSpec::licenses, &Desc::licenses, kName},
    TextField{&JobSpec::mail_user, &Desc::mail_user, kName},
    TextField{&JobSpec::mem_per_tres, &Desc::mem_per_tres, kName},
    TextField{&JobSpec::name, &Desc::name, kName},
    TextField{&JobSpec::network, &Desc::network, kName},
    TextField{&JobSpec::partition, &Desc::partition, kName},
    TextField{&JobSpec::prefer, &Desc::prefer, kName},
    TextField{&JobSpec::qos, &Desc::qos, kName},
    TextField{&JobSpec::req_nodes, &Desc::req_nodes, kList},
    TextField{&JobSpec::reservation, &Desc::reservation, kName},
    TextField{&JobSpec::std_err, &Desc::std_err, kPath},
    TextField{&JobSpec::std_in, &Desc::std_in, kPath},
    TextField{&JobSpec::std_out, &Desc::std_out, kPath},
    TextField{&JobSpec::tres_per_job, &Desc::tres_per_job, kName},
    TextField{&JobSpec::tres_per_node, &Desc::tres_per_node, kName},
    TextField{&JobSpec::tres_per_socket, &Desc::tres_per_socket, kName},
    TextField{&JobSpec::tres_per_task, &Desc::tres_per_task, kName},
    TextField{&JobSpec::wckey, &Desc::wckey, kName},
    TextField{&JobSpec::work_dir, &Desc::work_dir, kPath},
};

struct FlagField {
  Number JobSpec::* ours;
  uint64_t bit;
};

constexpr std::array kFlagFields{
    FlagField{&JobSpec::enforce_binding, GRES_ENFORCE_BIND},
    FlagField{&JobSpec::use_min_nodes, USE_MIN_NODES},
};

// Memory and the flags share their fields with other things, and are handled apart.
constexpr std::array kNumberFields{
    NumberField{&JobSpec::begin_time, &Desc::begin_time},
    NumberField{&JobSpec::core_spec, &Desc::core_spec},
    NumberField{&JobSpec::cores_per_socket, &Desc::cores_per_socket},
    NumberField{&JobSpec::cpus_per_task, &Desc::cpus_per_task},
    NumberField{&JobSpec::deadline, &Desc::deadline},
    NumberField{&JobSpec::mail_type, &Desc::mail_type},
    NumberField{&JobSpec::max_nodes, &Desc::max_nodes},
    NumberField{&JobSpec::min_cpus, &Desc::min_cpus},
    NumberField{&JobSpec::min_nodes, &Desc::min_nodes},
    NumberField{&JobSpec::nice, &Desc::nice},
    NumberField{&JobSpec::ntasks_per_core, &Desc::ntasks_per_core},
    NumberField{&JobSpec::ntasks_per_node, &Desc::ntasks_per_node},
    NumberField{&JobSpec::ntasks_per_socket, &Desc::ntasks_per_socket},
    NumberField{&JobSpec::ntasks_per_tres, &Desc::ntasks_per_tres},
    NumberField{&JobSpec::num_tasks, &Desc::num_tasks},
    NumberField{&JobSpec::overcommit, &Desc::overcommit},
    NumberField{&JobSpec::pn_min_cpus, &Desc::pn_min_cpus},
    NumberField{&JobSpec::pn_min_tmp_disk, &Desc::pn_min_tmp_disk},
    NumberField{&JobSpec::req_switch, &Desc::req_switch},
    NumberField{&JobSpec::requeue, &Desc::requeue},
    NumberField{&JobSpec::shared, &Desc::shared},
    NumberField{&JobSpec::sockets_per_node, &Desc::sockets_per_node},
    NumberField{&JobSpec::threads_per_core, &Desc::threads_per_core},
    NumberField{&JobSpec::time_limit, &Desc::time_limit},
    NumberField{&JobSpec::time_min, &Desc::time_min},
    NumberField{&JobSpec::wait4switch, &Desc::wait4switch},
};

template <class Unsigned>
Number decode(Unsigned value) {
  return to_number(value);
}

Number decode(time_t value) { return value > 0 ? Number(value) : std::nullopt; }

template <class Unsigned>
void encode(Unsigned& field, const Number& value) {
  constexpr Unsigned kInfinite = std::numeric_limits<Unsigned>::max();
  if (value && *value != kUnlimited && *value >= kInfinite - 1U)
    throw Error("{} is too large for Slurm", *value);
  field = static_cast<Unsigned>(value.value_or(kInfinite - 1U));
}

void encode(time_t& field, const Number& value) { field = static_cast<time_t>(value.value_or(0)); }

/// Slurm stores a list as it was typed, but acts only on items with its release's prefix. Without
/// this, `TresPerNode=gpu:1` would look like a GPU to us and like nothing to Slurm.
void keep_what_slurm_reads(Text& list) {
  if (!list || (list->starts_with(kGresPrefix) && list->find(',') == std::string::npos)) return;
  Strings items;
  for (std::string_view item : split(*list, ",")) {
    if (const size_t mark = item.find(kGresMark); mark != std::string_view::npos) {
      item.remove_prefix(mark + kGresMark.size());
      if (kGresMark != kGresPrefix && item.starts_with('/')) item.remove_prefix(1);
      items.push_back(std::string(kGresPrefix).append(item));
    } else if (item.starts_with("cpu=") || item.starts_with("cpu:") ||
               item.starts_with("license")) {
      items.emplace_back(item);
    }
  }
  list = join(items, ",");
}

void write_number(Desc& job, Number JobSpec::* ours, const Number& value) {
  if (const auto* flag = std::ranges::find(kFlagFields, ours, &FlagField::ours);
      flag != kFlagFields.end()) {
    job.bitflags = value.value_or(0) != 0 ? job.bitflags | flag->bit : job.bitflags & ~flag->bit;
  } else if (ours == &JobSpec::min_mem_per_cpu) {
    job.pn_min_memory = value ? *value | MEM_PER_CPU : NO_VAL64;
  } else if (ours == &JobSpec::min_mem_per_node) {
    job.pn_min_memory = value.value_or(NO_VAL64);
  } else {
    const NumberField& field = *std::ranges::find(kNumberFields, ours, &NumberField::ours);
    std::visit([&](auto member) { encode(job.*member, value); }, field.theirs);
  }
}

}  // namespace

void read_any(const Desc& job, JobSpec& spec) {
  for (const TextField& field : kTextFields) {
    if (const char* text = job.*field.theirs) (spec.*field.ours).emplace(text);
  }
  for (const NumberField& field : kNumberFields) {
    spec.*field.ours = std::visit([&](auto member) { return decode(job.*member); }, field.theirs);
  }
  if (job.pn_min_memory != NO_VAL64) {
    const bool per_cpu = (job.pn_min_memory & MEM_PER_CPU) != 0;
    (per_cpu ? spec.min_mem_per_cpu : spec.min_mem_per_node) = job.pn_min_memory & ~MEM_PER_CPU;
  }
  for (const FlagField& flag : kFlagFields) {
    if ((job.bitflags & flag.bit) != 0) spec.*flag.ours = 1;
  }
  for (Text* list :
       {&spec.tres_per_job, &spec.tres_per_node, &spec.tres_per_socket, &spec.tres_per_task}) {
    keep_what_slurm_reads(*list);
  }
}

void read_sent(const Desc& job, JobSpec& spec) {
  for (const TextField& field : kTextFields) {
    const char* text = job.*field.theirs;
    if (text != nullptr && strnlen(text, field.longest + 1) > field.longest) {
      throw FieldTooLong("The job's {} is over the limit of {} bytes. Shorten it.",
                         field_of(field.ours).name, field.longest);
    }
  }
  read_any(job, spec);
}

JobSpec read_stored(const Desc& job) {
  JobSpec spec;
  read_any(job, spec);
  for (const NumberField& field : kNumberFields) {
    Number& value = spec.*field.ours;
    const bool zero_counts = field.ours == &JobSpec::shared || field.ours == &JobSpec::requeue ||
                             field.ours == &JobSpec::time_limit;
    if ((value == 0U && !zero_counts) ||
        (value == kUnlimited && field.ours != &JobSpec::time_limit))
      value.reset();
  }
  // Slurm has filled in its default, which a new job does not show either.
  if ((job.bitflags & JOB_MEM_SET) == 0)
    spec.min_mem_per_cpu = spec.min_mem_per_node = std::nullopt;
  if (has_implied_max_nodes(job)) spec.max_nodes.reset();
  return spec;
}

char* Desc::* text_member(const Field& field) {
  return std::ranges::find(kTextFields, field.text, &TextField::ours)->theirs;
}

void write_field(Desc& job, const Field& field, const FieldValue& value) {
  if (field.text != nullptr) {
    const auto* text = std::get_if<std::string>(&value);
    assign(job.*text_member(field), text == nullptr ? nullptr : text->c_str());
  } else {
    const auto* number = std::get_if<uint64_t>(&value);
    write_number(job, field.number, number == nullptr ? Number() : *number);
  }
}

}  // namespace steward::slurm
