// libFuzzer's entry point. STEWARD_FUZZ names the target.
#include "core/base/error.h"
#include "core/os/environment.h"
#include "targets.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using steward::fuzz::Target;
  static const auto targets = steward::fuzz::targets();
  static const auto target =
      std::ranges::find(targets, steward::environment_or("STEWARD_FUZZ", ""), &Target::name);
  if (target == targets.end()) throw steward::Error("STEWARD_FUZZ is not the name of a target");
  target->accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
