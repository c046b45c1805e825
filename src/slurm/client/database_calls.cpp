#include "slurm/client/database_calls.h"

#include "slurm/api/tres_text.h"

/// Slurm's plugin for slurmdbd calls this to log that a connection has broken. libslurm does not
/// export it, so without ours the dynamic linker would end the process there.
extern "C" [[gnu::used]] const char* slurmdbd_msg_type_2_str(int /*type*/, int /*as_enum*/) {
  return "a request to slurmdbd";
}

extern "C" [[gnu::weak]] void slurm_persist_conn_destroy(void* connection);

extern "C" slurm_selected_step_t* slurm_parse_step_str(char* text);

namespace steward::slurm {
namespace {

void disconnect(void* connection) {
  slurmdb_connection_close(&connection);
  // Slurm 22.05 keeps the memory and the socket of a connection that has broken.
  if (connection != nullptr && slurm_persist_conn_destroy != nullptr)
    slurm_persist_conn_destroy(connection);
}

}  // namespace

std::shared_ptr<void> connect_to_slurmdbd() {
  errno = 0;
  void* connection = slurmdb_connection_get(nullptr);
  if (connection != nullptr && errno == 0) return {connection, disconnect};
  const std::string cause = last_failure();
  disconnect(connection);
  throw Error("slurmdbd cannot be reached: {}", cause);
}

OwnedList jobs_matching(void* connection, slurmdb_job_cond_t& condition) {
  OwnedList jobs = answer_to("jobs", [&] { return slurmdb_jobs_get(connection, &condition); });
#if STEWARD_SLURM_FROM(24, 11)
  // Early releases of 24.11 do not free this text, and Steward does not read it.
  for (void* job : items_of(jobs.get())) release(static_cast<slurmdb_job_rec_t*>(job)->qos_req);
#endif
  return jobs;
}

Text private_data_of([[maybe_unused]] void* connection) {
#if !STEWARD_SLURM_FROM(26, 5)
  struct Setting {  // config_key_pair_t, which only a private header declares.
    const char* name;
    const char* value;
  };
  const OwnedList list = answer_to("configuration", [&] { return slurmdb_config_get(connection); });
  for (const auto* setting : items_as<Setting>(list.get())) {
    if (to_text(setting->name) == "PrivateData") return to_text(setting->value);
  }
#endif
  return std::nullopt;
}

JobSelection::JobSelection() : list_(slurm_list_create(slurm_destroy_selected_step)) {}

// Slurm 23.11.7 changed the layout of an item. libslurm's own parser makes them, so that one build
// works with every patch release. Later parsers end the process for an id that is too large.
void JobSelection::add(uint32_t job_id, std::optional<uint32_t> task) {
#if STEWARD_SLURM_FROM(24, 5)
  slurm_selected_step_t* selected = slurm_parse_step_str(std::string("1").data());
  selected->step_id.job_id = job_id;
  selected->array_task_id = task.value_or(NO_VAL);
#else
  std::string text = task ? fmt::format("{}_{}", job_id, *task) : std::to_string(job_id);
  slurm_selected_step_t* selected = slurm_parse_step_str(text.data());
#endif
  slurm_list_append(list_.get(), selected);
}

void JobSelection::add_sluid([[maybe_unused]] uint64_t sluid) {
  add(NO_VAL);
#if STEWARD_SLURM_FROM(26, 5)
  const_cast<slurm_selected_step_t*>(items_as<slurm_selected_step_t>(list_.get()).back())
      ->step_id.sluid = sluid;
#endif
}

bool has_started(const slurmdb_job_rec_t& job) {
  return job.start != 0 && job.start != NO_VAL && !to_text(job.tres_alloc_str).empty() &&
         to_text(job.nodes) != "None assigned";
}

int64_t amount_in(const char* list, std::string_view tres) {
  return static_cast<int64_t>(to_count(value_in(list, tres)).value_or(0));
}

GpuTres GpuTres::load(void* connection) {
  slurmdb_tres_cond_t condition{.with_deleted = 1};
  const OwnedList list =
      answer_to("TRES", [&] { return slurmdb_tres_get(connection, &condition); });
  GpuTres found;
  for (const auto* tres : items_as<slurmdb_tres_rec_t>(list.get())) {
    if (to_text(tres->type) != "gres") continue;
    const std::string name = to_text(tres->name);
    const std::string number = std::to_string(tres->id);
    if (name == "gpu") found.any = number;
    if (name.starts_with("gpu:")) found.types[number] = name.substr(name.find(':') + 1);
    if (name == "gpumem") found.memory = number;
    if (name == "gpuutil") found.percent = number;
  }
  return found;
}

int64_t GpuTres::count_in(const char* list) const {
  int64_t count = 0;
  for (const auto& [number, name] : types) count += amount_in(list, number);
  return std::max(count, amount_in(list, any));
}

Strings GpuTres::types_in(const char* list) const {
  Strings names;
  for (const auto& [number, name] : types) {
    if (amount_in(list, number) > 0) names.push_back(name);
  }
  return names;
}

}  // namespace steward::slurm
