#include "slurm/capture/capture_format.h"

#include <array>
#include <span>

#include "core/base/error.h"
#include "slurm/lua/fields.h"

namespace steward::slurm {
namespace {

using Desc = job_desc_msg_t;

struct TextArray {
  char** Desc::* items;
  uint32_t Desc::* count;
};

constexpr std::array kArrays{TextArray{&Desc::argv, &Desc::argc},
                             TextArray{&Desc::environment, &Desc::env_size},
                             TextArray{&Desc::spank_job_env, &Desc::spank_job_env_size}};

/// The members to capture, each once. An array's count comes before the array.
const std::vector<LuaField::Member>& members() {
  static const std::vector<LuaField::Member> kMembers = [] {
    // The members that Lua has no name for.
    std::vector<LuaField::Member> all{
        &Desc::alloc_resp_port, &Desc::cluster_features, &Desc::core_spec, &Desc::deadline,
        &Desc::env_size,        &Desc::overcommit,       &Desc::task_dist,
#if STEWARD_SLURM_FROM(23, 2)
        &Desc::job_size_str,
#endif
    };
    for (const LuaField& field : lua_fields()) {
      if (!contains(all, field.member)) all.push_back(field.member);
    }
    return all;
  }();
  return kMembers;
}

std::string header() { return fmt::format("{} {}", SLURM_VERSION_NUMBER, members().size()); }

std::string encode(const char* text) { return text == nullptr ? "" : std::string("=") + text; }
std::string encode(std::integral auto number) {
  return std::to_string(static_cast<uint64_t>(number));
}

void decode(const std::string& item, char*& text) {
  assign(text, item.empty() ? nullptr : item.c_str() + 1);
}
template <std::integral Integer>
void decode(const std::string& item, Integer& number) {
  number = static_cast<Integer>(parse_number(item).value_or(0));
}

std::string take_item(std::string_view& packed) {
  const size_t end = packed.find('\0');
  if (end == std::string_view::npos) throw Error("the captured request is cut short");
  std::string item(packed.substr(0, end));
  packed.remove_prefix(end + 1);
  return item;
}

}  // namespace

void pack(const Desc& job, std::string& out) {
  const auto add = [&](const std::string& item) { out.append(item).push_back('\0'); };
  add(header());
  for (const LuaField::Member& member : members())
    add(std::visit([&](auto each) { return encode(job.*each); }, member));
  for (const auto [items, count] : kArrays) {
    for (uint32_t i = 0; i < job.*count; ++i)
      add(encode(job.*items == nullptr ? nullptr : (job.*items)[i]));
  }
}

void unpack(std::string_view& packed, Desc& job) {
  slurm_init_job_desc_msg(&job);
  if (take_item(packed) != header())
    throw Error("job_submit_steward_capture.so is from another build than this program");
  for (const LuaField::Member& member : members())
    std::visit([&](auto each) { decode(take_item(packed), job.*each); }, member);
  for (const auto [items, count] : kArrays) {
    if (job.*count == 0) continue;
    slurm_xrecalloc(reinterpret_cast<void**>(&(job.*items)), job.*count + 1, sizeof(char*), true,
                    false, __FILE__, __LINE__, __func__);
    for (char*& item : std::span(job.*items, job.*count)) decode(take_item(packed), item);
  }
}

void release_unpacked(Desc& job) {
  for (const LuaField::Member& member : members()) {
    if (const auto* text = std::get_if<char * Desc::*>(&member)) release(job.**text);
  }
  for (const auto [items, count] : kArrays) {
    if (job.*items == nullptr) continue;
    for (char*& item : std::span(job.*items, job.*count)) release(item);
    release(job.*items);
  }
}

void overlay(Desc& job, const Desc& changes) {
  Desc unset{};
  slurm_init_job_desc_msg(&unset);
  for (const LuaField::Member& member : members()) {
    const auto copy_if_set = [&](auto each) {
      if (changes.*each != unset.*each) decode(encode(changes.*each), job.*each);
    };
    const auto is_its_count = [&](const TextArray& array) {
      return member == LuaField::Member(array.count);
    };
    if (std::ranges::none_of(kArrays, is_its_count)) std::visit(copy_if_set, member);
  }
}

}  // namespace steward::slurm
