#include "policy/lua_helper/limits.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/os/file.h"

namespace steward::policy::lua {
namespace {

constexpr uint64_t kMemoryForCModules = uint64_t{1} << 30;

rlimit inherited_limit;
rlimit own_limit;

uint64_t data_bytes_in_use() {
  const std::string sizes = read_file("/proc/self/statm", 1000);
  return parse_number(split(sizes, " ").at(5)).value_or(0) * static_cast<uint64_t>(getpagesize());
}

}  // namespace

void limit_this_process(uint64_t memory) {
  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);
  const Fd score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  std::ignore = write(score.get(), "1000", 4);

  getrlimit(RLIMIT_DATA, &inherited_limit);
  own_limit = {
      std::min(inherited_limit.rlim_cur, data_bytes_in_use() + memory + kMemoryForCModules),
      inherited_limit.rlim_max};
  restore_memory_limit();
}

void lift_memory_limit() { setrlimit(RLIMIT_DATA, &inherited_limit); }

void restore_memory_limit() { setrlimit(RLIMIT_DATA, &own_limit); }

}  // namespace steward::policy::lua
