// Makes an emulated CPU report cache and bandwidth control. Nothing is throttled.
#include <asm/resctrl.h>
#include <linux/init.h>
#include <linux/moduleparam.h>
#include <linux/topology.h>

// As hardware.rmids=6 on the kernel's command line, or in /sys/module/hardware/parameters.
static unsigned cache_closids = 16, bandwidth_closids = 8, rmids = 32, ways = 12;
module_param(cache_closids, uint, 0444);
module_param(bandwidth_closids, uint, 0444);
module_param(rmids, uint, 0444);
module_param(ways, uint, 0444);
// What every counter reads, in cache lines; and a mask of the sockets that cannot count.
static unsigned counted, blind_sockets;
module_param(counted, uint, 0644);
module_param(blind_sockets, uint, 0644);

enum { monitoring = 0xf, allocation = 0x10, amd_bandwidth = 0x80000020 };
enum { bandwidth_index = 3, line_bytes = 64, counter_bits_over_24 = 20, linear_delay = 4 };

void fake_cpuid(unsigned leaf, unsigned index, u32* eax, u32* ebx, u32* ecx, u32* edx) {
  const bool is_bandwidth = leaf == allocation && index == bandwidth_index;
  *ebx = leaf == monitoring ? line_bytes : 0;
  *ecx = leaf == monitoring ? rmids - 1 : is_bandwidth ? linear_delay : 0;
  *edx = (is_bandwidth || leaf == amd_bandwidth ? bandwidth_closids : cache_closids) - 1;
  switch (leaf) {
    case monitoring: *eax = counter_bits_over_24; break;
    case amd_bandwidth: *eax = ilog2(2048); break;
    default: *eax = (is_bandwidth ? 90 : ways) - 1;  // The longest delay, or the mask's length.
  }
}

u64 fake_register(u32 number) {
  const u64 unavailable = BIT_ULL(62);
  if (number != MSR_IA32_QM_CTR) return 0;
  const unsigned socket = topology_physical_package_id(raw_smp_processor_id());
  return blind_sockets & BIT(socket) ? unavailable : counted;
}

// resctrl reads these features later, in a late_initcall.
static int __init announce_features(void) {
  static const unsigned features[] = {X86_FEATURE_RDT_A,         X86_FEATURE_CAT_L3,
                                      X86_FEATURE_CDP_L3,        X86_FEATURE_MBA,
                                      X86_FEATURE_CQM_LLC,       X86_FEATURE_CQM_OCCUP_LLC,
                                      X86_FEATURE_CQM_MBM_TOTAL, X86_FEATURE_CQM_MBM_LOCAL};
  for (unsigned i = 0; i < ARRAY_SIZE(features); ++i) set_cpu_cap(&boot_cpu_data, features[i]);
  resctrl_cpu_detect(&boot_cpu_data);
  return 0;
}
device_initcall(announce_features);
