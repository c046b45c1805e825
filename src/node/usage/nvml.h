#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdint>

// What Steward uses of NVML's interface. The layouts and numbers are those of nvml.h, with which a
// test compares them. This file includes nothing of ours, so that the test can compile it alone.
namespace steward::nvml {

using Device = void*;
using GpmSample = void*;

inline constexpr int kSuccess = 0;
inline constexpr int kNotSupported = 3;
inline constexpr int kNotFound = 6;
inline constexpr int kUtilizationSamples = 1;
inline constexpr unsigned kGpmVersion = 1;
inline constexpr unsigned kGpmActivity = 1;
inline constexpr unsigned kGpmBusySms = 2;
inline constexpr unsigned kGpmTensor = 5;
inline constexpr int kResetRequired = 16;
inline constexpr unsigned kMostNvLinks = 18;
inline constexpr int kNvLinkRecoveries = 1;
inline constexpr int kNvLinkFlitCrcErrors = 2;
inline constexpr int kNvLinkDataCrcErrors = 3;
inline constexpr unsigned kRecoveryActionField = 230;
inline constexpr unsigned kRecoveryByReboot = 2;
inline constexpr unsigned char kFabricCompleted = 3;
/// By the hardware, for heat, or by the power brake. Capping by software is normal.
inline constexpr uint64_t kHardwareSlowdown = 0x8 | 0x40 | 0x80;
inline constexpr uint64_t kNotAvailable = UINT64_MAX;

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

/// Version 1 counts the driver's reserve as used, which is 480 MiB on an idle H100.
struct Memory {
  unsigned version = sizeof(Memory) | 2U << 24;
  uint64_t total;
  uint64_t reserved;
  uint64_t free;
  uint64_t used;
};

struct Sample {
  uint64_t time;
  alignas(8) unsigned percent;  ///< The first member of a union.
};

struct Process {
  unsigned pid;
  uint64_t memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct ProcessSample {
  unsigned pid;
  uint64_t time;
  unsigned sm;
  unsigned memory;
  unsigned encoder;
  unsigned decoder;
};

struct FieldValue {
  unsigned field;
  unsigned scope;
  int64_t time;
  int64_t latency;
  int type;
  int result;
  alignas(8) unsigned value;  ///< A member of a union.
};

struct FabricInfo {
  std::array<unsigned char, 16> cluster;
  int result;
  unsigned clique;
  unsigned char state;
};

struct GpmSupport {
  unsigned version = kGpmVersion;
  unsigned is_supported = 0;
};

struct GpmMetric {
  unsigned id;
  int result;
  double value;
  std::array<const char*, 3> names;
};

struct GpmMetrics {
  unsigned version = kGpmVersion;
  unsigned count = 0;
  GpmSample first = nullptr;
  GpmSample second = nullptr;
  /// The array grows with each release of NVML, which uses only the first `count`.
  std::array<GpmMetric, 512> metrics{};
};

/// The library, which is loaded at run time because most nodes do not have it.
class Library {
 public:
  Library() : handle_(dlopen("libnvidia-ml.so.1", RTLD_NOW)) {}

  bool is_loaded() const { return handle_ != nullptr; }

  /// A function that this driver lacks gives kNotSupported.
  template <class... Args>
  int call(const char* name, Args... args) const {
    auto* function = reinterpret_cast<int (*)(Args...)>(dlsym(handle_, name));
    return function == nullptr ? kNotSupported : function(args...);
  }

  const char* error_text(int result) const {
    auto* function = reinterpret_cast<const char* (*)(int)>(dlsym(handle_, "nvmlErrorString"));
    return function == nullptr ? "unknown error" : function(result);
  }

 private:
  void* handle_;
};

}  // namespace steward::nvml
