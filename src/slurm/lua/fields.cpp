#include "slurm/lua/fields.h"

#include <array>
#include <cmath>
#include <unordered_map>

namespace steward::slurm {
namespace {

using Desc = job_desc_msg_t;
using enum LuaField::Form;

constexpr std::array kFields{
    LuaField{"account", &Desc::account},
    LuaField{"acctg_freq", &Desc::acctg_freq},
    LuaField{"admin_comment", &Desc::admin_comment},
    LuaField{"alloc_node", &Desc::alloc_node, read_only},
    LuaField{"argc", &Desc::argc, read_only},
    LuaField{"array_inx", &Desc::array_inx},
    LuaField{"batch_features", &Desc::batch_features},
    LuaField{"begin_time", &Desc::begin_time},
    LuaField{"bitflags", &Desc::bitflags},
    LuaField{"boards_per_node", &Desc::boards_per_node, read_only},
    LuaField{"burst_buffer", &Desc::burst_buffer},
    LuaField{"clusters", &Desc::clusters},
    LuaField{"comment", &Desc::comment},
    LuaField{"container", &Desc::container},
    LuaField{"contiguous", &Desc::contiguous},
    LuaField{"cores_per_socket", &Desc::cores_per_socket},
    LuaField{"cpu_freq_gov", &Desc::cpu_freq_gov},
    LuaField{"cpu_freq_max", &Desc::cpu_freq_max},
    LuaField{"cpu_freq_min", &Desc::cpu_freq_min},
    LuaField{"cpus_per_task", &Desc::cpus_per_task},
    LuaField{"cpus_per_tres", &Desc::cpus_per_tres},
    LuaField{"delay_boot", &Desc::delay_boot},
    LuaField{"dependency", &Desc::dependency},
    LuaField{"end_time", &Desc::end_time},
    LuaField{"exc_nodes", &Desc::exc_nodes},
    LuaField{"extra", &Desc::extra},
    LuaField{"features", &Desc::features},
    LuaField{"gres", &Desc::tres_per_node, gres},
    LuaField{"group_id", &Desc::group_id, read_only},
    LuaField{"het_job_offset", &Desc::het_job_offset, read_only},
    LuaField{"immediate", &Desc::immediate},
    LuaField{"licenses", &Desc::licenses},
    LuaField{"mail_type", &Desc::mail_type},
    LuaField{"mail_user", &Desc::mail_user},
    LuaField{"max_cpus", &Desc::max_cpus},
    LuaField{"max_nodes", &Desc::max_nodes},
    LuaField{"mem_per_tres", &Desc::mem_per_tres},
    LuaField{"min_cpus", &Desc::min_cpus},
    LuaField{"min_mem_per_cpu", &Desc::pn_min_memory, top_bit_set},
    LuaField{"min_mem_per_node", &Desc::pn_min_memory, top_bit_clear},
    LuaField{"min_nodes", &Desc::min_nodes},
    LuaField{"name", &Desc::name},
    LuaField{"network", &Desc::network, read_only},
    LuaField{"nice", &Desc::nice},
    LuaField{"ntasks_per_board", &Desc::ntasks_per_board, read_only},
    LuaField{"ntasks_per_core", &Desc::ntasks_per_core, read_only},
    LuaField{"ntasks_per_gpu", &Desc::ntasks_per_tres},
    LuaField{"ntasks_per_node", &Desc::ntasks_per_node},
    LuaField{"ntasks_per_socket", &Desc::ntasks_per_socket},
    LuaField{"ntasks_per_tres", &Desc::ntasks_per_tres},
    LuaField{"num_tasks", &Desc::num_tasks},
    LuaField{"oversubscribe", &Desc::shared},
    LuaField{"pack_job_offset", &Desc::het_job_offset, read_only},
    LuaField{"partition", &Desc::partition},
    LuaField{"pn_min_cpus", &Desc::pn_min_cpus},
    LuaField{"pn_min_memory", &Desc::pn_min_memory},
    LuaField{"pn_min_tmp_disk", &Desc::pn_min_tmp_disk},
    LuaField{"prefer", &Desc::prefer},
    LuaField{"priority", &Desc::priority},
    LuaField{"qos", &Desc::qos},
    LuaField{"reboot", &Desc::reboot},
    LuaField{"req_context", &Desc::req_context, read_only},
    LuaField{"req_nodes", &Desc::req_nodes},
    LuaField{"req_switch", &Desc::req_switch},
    LuaField{"requeue", &Desc::requeue},
    LuaField{"reservation", &Desc::reservation},
    LuaField{"script", &Desc::script},
    LuaField{"selinux_context", &Desc::selinux_context},
    LuaField{"shared", &Desc::shared},
    LuaField{"site_factor", &Desc::site_factor, offset},
    LuaField{"sockets_per_board", &Desc::sockets_per_board, read_only},
    LuaField{"sockets_per_node", &Desc::sockets_per_node},
    LuaField{"spank_job_env_size", &Desc::spank_job_env_size, read_only},
    LuaField{"std_err", &Desc::std_err},
    LuaField{"std_in", &Desc::std_in},
    LuaField{"std_out", &Desc::std_out},
    LuaField{"threads_per_core", &Desc::threads_per_core},
    LuaField{"time_limit", &Desc::time_limit},
    LuaField{"time_min", &Desc::time_min},
    LuaField{"tres_bind", &Desc::tres_bind},
    LuaField{"tres_freq", &Desc::tres_freq},
    LuaField{"tres_per_job", &Desc::tres_per_job},
    LuaField{"tres_per_node", &Desc::tres_per_node},
    LuaField{"tres_per_socket", &Desc::tres_per_socket},
    LuaField{"tres_per_task", &Desc::tres_per_task},
    LuaField{"user_id", &Desc::user_id, read_only},
    LuaField{"wait4switch", &Desc::wait4switch},
    LuaField{"wckey", &Desc::wckey},
    LuaField{"work_dir", &Desc::work_dir},
#if !STEWARD_SLURM_FROM(24, 5)
    LuaField{"power_flags", &Desc::power_flags},
#endif
#if STEWARD_SLURM_FROM(23, 11)
    LuaField{"mcs_label", &Desc::mcs_label},
#endif
#if STEWARD_SLURM_FROM(25, 11)
    LuaField{"segment_size", &Desc::segment_size},
#endif
#if STEWARD_SLURM_FROM(26, 5)
    LuaField{"core_spec", &Desc::core_spec, top_bit_clear},
    LuaField{"thread_spec", &Desc::core_spec, top_bit_set},
#endif
};

template <class Integer>
constexpr auto kTopBit = static_cast<Integer>(uint64_t{1} << (sizeof(Integer) * 8 - 1));

ScriptValue decode(const char* text, LuaField::Form /*form*/) { return to_script(text); }

template <std::integral Integer>
ScriptValue decode(Integer number, LuaField::Form form) {
  const bool is_set = to_number(number).has_value();
  if (form == offset && is_set) return to_script(static_cast<int64_t>(number) - NICE_OFFSET);
  if (form != top_bit_set && form != top_bit_clear) return to_script(number);
  if (!is_set || ((number & kTopBit<Integer>) != 0) != (form == top_bit_set)) return {};
  return to_script(number & ~kTopBit<Integer>);
}

/// Wraps round as Slurm's plugin does, so that -1 is INFINITE. NO_VAL64 does not fit a double; it
/// comes back as 2^64, which Slurm's plugin turns into 0 and so into "all of the memory".
uint64_t to_integer(double number) {
  if (number >= 0x1p64) return NO_VAL64;
  if (number >= 0) return static_cast<uint64_t>(number);
  return number > -0x1p63 ? static_cast<uint64_t>(static_cast<int64_t>(number)) : 0;
}

void encode(char*& member, const ScriptValue& value, LuaField::Form form) {
  std::string text = std::get<std::string>(value);
  if (form == gres) {
    Strings items;
    for (const std::string_view item : split(text, ","))
      items.push_back(std::string(item.starts_with(kGresPrefix) ? "" : kGresPrefix).append(item));
    text = join(items, ",");
  }
  assign(member, text[0] == '\0' ? nullptr : text.c_str());
}

template <std::integral Integer>
void encode(Integer& member, const ScriptValue& value, LuaField::Form form) {
  member = static_cast<Integer>(to_integer(std::get<double>(value)));
  if (form == top_bit_set) member |= kTopBit<Integer>;
  if (form == offset && to_number(member)) member = static_cast<Integer>(member + NICE_OFFSET);
}

Text keep(const char* text) { return text == nullptr ? Text() : text; }
void put_back(char*& member, const Text& kept) { assign(member, kept ? kept->c_str() : nullptr); }
auto keep(std::integral auto number) { return number; }
void put_back(std::integral auto& member, std::integral auto kept) { member = kept; }

void write_variable(Desc& job, std::string_view name, const std::string& value) {
  char** entry = find_variable(job, name);
  if (entry == nullptr) {
    slurm_xrecalloc(reinterpret_cast<void**>(&job.environment), job.env_size + 2, sizeof(char*),
                    true, false, __FILE__, __LINE__, __func__);
    entry = job.environment;
    std::copy_backward(entry, entry + job.env_size, entry + job.env_size + 1);
    *entry = nullptr;
    ++job.env_size;
  }
  assign(*entry, (std::string(name) + '=' + value).c_str());
}

}  // namespace

ScriptValue LuaField::read(const Desc& job) const {
  return std::visit([&](auto each) { return decode(job.*each, form); }, member);
}

void LuaField::write(Desc& job, const ScriptValue& value) const {
  std::visit([&](auto each) { encode(job.*each, value, form); }, member);
}

std::function<void(Desc&)> LuaField::restorer(const Desc& job) const {
  return std::visit(
      [&](auto each) -> std::function<void(Desc&)> {
        return [each, kept = keep(job.*each)](Desc& later) { put_back(later.*each, kept); };
      },
      member);
}

std::span<const LuaField> lua_fields() { return kFields; }

const LuaField* find_lua_field(std::string_view name) {
  // Never destroyed: a script may be running while slurmctld exits.
  static const auto* const kByName = [] {
    auto* index = new std::unordered_map<std::string_view, const LuaField*>;
    for (const LuaField& field : kFields) index->emplace(field.name, &field);
    return index;
  }();
  const auto found = kByName->find(name);
  return found == kByName->end() ? nullptr : found->second;
}

void write_change(Desc& job, const Assignment& assignment) {
  if (const std::string_view name = assignment.field; name.starts_with(Assignment::kEnvironment)) {
    write_variable(job, name.substr(Assignment::kEnvironment.size()),
                   std::get<std::string>(assignment.to));
  } else {
    find_lua_field(name)->write(job, assignment.to);
  }
}

char** find_variable(const Desc& job, std::string_view name) {
  if (job.environment == nullptr) return nullptr;
  for (char*& entry : std::span(job.environment, job.env_size)) {
    const std::string_view text = entry == nullptr ? "" : entry;
    if (text.starts_with(name) && text.substr(name.size()).starts_with('=')) return &entry;
  }
  return nullptr;
}

}  // namespace steward::slurm
