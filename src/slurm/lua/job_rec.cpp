#include "slurm/lua/job_rec.h"

#include <dlfcn.h>

#include <mutex>

#include "core/base/error.h"
#include "slurm/controller/internals.h"

namespace steward::slurm {
namespace {

// clang-format off
constexpr std::string_view kFieldNames =
    "account admin_comment alloc_node argv array_job_id array_task_cnt array_task_id batch_features "
    "batch_host best_switch burst_buffer comment container cpus_per_tres delay_boot derived_ec "
    "direct_set_prio end_time exit_code features gres gres_req gres_used group_id het_job_id "
    "het_job_id_set het_job_offset job_id job_state licenses max_cpus max_nodes mem_per_tres "
    "min_cpus min_mem_per_cpu min_mem_per_node min_nodes name nice nodes origin_cluster pack_job_id "
    "pack_job_id_set pack_job_offset partition pn_min_cpus pn_min_memory priority qos reboot "
    "req_switch resizing restart_cnt resv_name script selinux_context site_factor spank_job_env "
    "spank_job_env_size start_time std_err std_in std_out submit_time time_limit time_min "
    "total_cpus total_nodes tres_alloc_str tres_bind tres_fmt_alloc_str tres_fmt_req_str tres_freq "
    "tres_per_job tres_per_node tres_per_socket tres_per_task tres_req_str user_id user_name "
    "wait4switch wait4switch_start wckey work_dir"
#if STEWARD_SLURM_FROM(23, 2)
    " extra"
#endif
#if STEWARD_SLURM_FROM(23, 11)
    " mcs_label"
#endif
#if STEWARD_SLURM_FROM(24, 5)
    " curr_dependency orig_dependency"
#endif
#if STEWARD_SLURM_FROM(25, 11)
    " segment_size"
#endif
#if STEWARD_SLURM_FROM(26, 5)
    " core_spec original_sluid sluid thread_spec"
#endif
    ;
// clang-format on

/// A job's record is private to Slurm, but its Lua plugin exports the function that reads one. We
/// load that plugin without starting it, and let it push each value onto a Lua stack of its own. So
/// it may link another Lua than ours, and no limit of a script's can interrupt it.
class RecordReader {
 public:
  RecordReader() {
    for (const std::string_view directory : split(internals().conf->plugindir, ":")) {
      if (library_ == nullptr)
        library_ = dlopen((std::string(directory) + "/job_submit_lua.so").c_str(), RTLD_LAZY);
    }
    if (library_ == nullptr)
      throw Error("reading a job's record needs Slurm's job_submit_lua.so in PluginDir");
    bind(push_field_, "slurm_lua_job_record_field");
    bind(type_, "lua_type");
    bind(to_text_, "lua_tolstring");
    // From Lua 5.2 it has another name and a last argument.
    bind(to_number_,
         dlsym(library_, "lua_tonumberx") != nullptr ? "lua_tonumberx" : "lua_tonumber");
    bind(push_nil_, "lua_pushnil");
    bind(next_, "lua_next");
    bind(set_top_, "lua_settop");
    void* (*new_state)() = nullptr;
    bind(new_state, "luaL_newstate");
    stack_ = new_state();
    if (stack_ == nullptr) throw std::bad_alloc();
  }

  ScriptValue read(void* record, const char* name) {
    const std::lock_guard lock(mutex_);
    set_top_(stack_, 0);
    push_field_(stack_, record, name);
    switch (type_(stack_, 1)) {
      case kNumber: return to_number_(stack_, 1, nullptr);
      case kString: return std::string(to_text_(stack_, 1, nullptr));
      case kTable: return read_list();
      default: return {};
    }
  }

 private:
  // The same in every version of Lua.
  static constexpr int kNumber = 3;
  static constexpr int kString = 4;
  static constexpr int kTable = 5;

  template <class Function>
  void bind(Function& function, const char* name) const {
    function = reinterpret_cast<Function>(dlsym(library_, name));
    if (function == nullptr) throw Error("this Slurm's job_submit_lua.so lacks {}", name);
  }

  NumberedTexts read_list() {
    std::map<int, std::string> items;
    for (push_nil_(stack_); next_(stack_, 1) != 0; set_top_(stack_, 2))
      items[static_cast<int>(to_number_(stack_, 2, nullptr))] = to_text_(stack_, 3, nullptr);
    NumberedTexts list{.first = items.empty() ? 0 : items.begin()->first};
    for (auto& item : items) list.items.push_back(std::move(item.second));
    return list;
  }

  std::mutex mutex_;
  void* library_ = nullptr;
  void* stack_ = nullptr;
  int (*push_field_)(void*, void* record, const char*) = nullptr;
  int (*type_)(void*, int) = nullptr;
  const char* (*to_text_)(void*, int, size_t*) = nullptr;
  double (*to_number_)(void*, int, int*) = nullptr;
  void (*push_nil_)(void*) = nullptr;
  int (*next_)(void*, int) = nullptr;
  void (*set_top_)(void*, int) = nullptr;
};

const Internals& job_tables() {
  if (!internals().can_read_jobs) throw Error("this Slurm does not show its jobs to a plugin");
  return internals();
}

RecordReader& reader() {
  static auto* const kReader = new RecordReader;
  return *kReader;
}

}  // namespace

ScriptValue job_rec_field(uint32_t job_id, const char* name) {
  void* record = job_tables().find_job_record(job_id);
  return record == nullptr ? ScriptValue() : reader().read(record, name);
}

int64_t time_of_last_job_change() { return *job_tables().last_job_update; }

std::vector<std::string_view> job_rec_fields() { return split(kFieldNames, " "); }

}  // namespace steward::slurm
