// The `plugin_version` of our submit and task plugins. Slurm loads a plugin, and then compares that
// number with its own, down to the patch release. Within a major release Slurm keeps what we use of
// it, so the plugin takes on the running patch release. Slurm still refuses any other major
// release.
#include <dlfcn.h>
#include <link.h>
#include <slurm/slurm_version.h>

#include <cstdint>
#include <string_view>

// Protected, so that this file never reads or writes another plugin's variable of the same name.
extern "C" {
[[gnu::visibility("protected")]] uint32_t plugin_version = SLURM_VERSION_NUMBER;
}

namespace {

/// Slurm has no function that gives its release. But it has already accepted its own plugins for
/// authentication or node selection, so they have the right number.
int find_slurms_plugin(dl_phdr_info* object, size_t /*size*/, void* found) {
  const std::string_view path = object->dlpi_name;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (!name.starts_with("auth_") && !name.starts_with("select_")) return 0;
  *static_cast<const char**>(found) = object->dlpi_name;
  return 1;
}

[[gnu::constructor]] void take_on_patch_release() {
  const char* path = nullptr;
  dl_iterate_phdr(find_slurms_plugin, static_cast<void*>(&path));
  void* plugin = path == nullptr ? nullptr : dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (plugin == nullptr) return;
  const auto* running = static_cast<const uint32_t*>(dlsym(plugin, "plugin_version"));
  if (running != nullptr && *running >> 8 == plugin_version >> 8) plugin_version = *running;
  dlclose(plugin);
}

}  // namespace
