// Compiles only if our declarations agree with NVIDIA's nvml.h, which is included before it.
#include <cstddef>

#include "node/usage/nvml.h"

using namespace steward::nvml;

#define SAME_MEMBER(Ours, member, Theirs, their_member)                    \
  static_assert(offsetof(Ours, member) == offsetof(Theirs, their_member)); \
  static_assert(sizeof(Ours::member) == sizeof(Theirs{}.their_member))

static_assert(sizeof(Utilization) == sizeof(nvmlUtilization_t));
SAME_MEMBER(Utilization, gpu, nvmlUtilization_t, gpu);

static_assert(sizeof(Memory) == sizeof(nvmlMemory_v2_t));
static_assert(Memory().version == nvmlMemory_v2);
SAME_MEMBER(Memory, total, nvmlMemory_v2_t, total);
SAME_MEMBER(Memory, used, nvmlMemory_v2_t, used);

static_assert(sizeof(Sample) == sizeof(nvmlSample_t));
SAME_MEMBER(Sample, time, nvmlSample_t, timeStamp);
SAME_MEMBER(Sample, percent, nvmlSample_t, sampleValue.uiVal);

static_assert(sizeof(Process) == sizeof(nvmlProcessInfo_t));
SAME_MEMBER(Process, pid, nvmlProcessInfo_t, pid);
SAME_MEMBER(Process, memory, nvmlProcessInfo_t, usedGpuMemory);

static_assert(sizeof(ProcessSample) == sizeof(nvmlProcessUtilizationSample_t));
SAME_MEMBER(ProcessSample, pid, nvmlProcessUtilizationSample_t, pid);
SAME_MEMBER(ProcessSample, sm, nvmlProcessUtilizationSample_t, smUtil);

static_assert(sizeof(GpmSupport) == sizeof(nvmlGpmSupport_t));
SAME_MEMBER(GpmSupport, is_supported, nvmlGpmSupport_t, isSupportedDevice);

static_assert(sizeof(GpmMetric) == sizeof(nvmlGpmMetric_t));
SAME_MEMBER(GpmMetric, id, nvmlGpmMetric_t, metricId);
SAME_MEMBER(GpmMetric, result, nvmlGpmMetric_t, nvmlReturn);
SAME_MEMBER(GpmMetric, value, nvmlGpmMetric_t, value);

static_assert(sizeof(GpmMetrics) >= sizeof(nvmlGpmMetricsGet_t));
static_assert(offsetof(GpmMetrics, metrics) == offsetof(nvmlGpmMetricsGet_t, metrics));
SAME_MEMBER(GpmMetrics, count, nvmlGpmMetricsGet_t, numMetrics);
SAME_MEMBER(GpmMetrics, first, nvmlGpmMetricsGet_t, sample1);
SAME_MEMBER(GpmMetrics, second, nvmlGpmMetricsGet_t, sample2);

static_assert(kSuccess == NVML_SUCCESS && kNotSupported == NVML_ERROR_NOT_SUPPORTED &&
              kNotFound == NVML_ERROR_NOT_FOUND);
static_assert(kUtilizationSamples == NVML_GPU_UTILIZATION_SAMPLES);
static_assert(kGpmVersion == NVML_GPM_METRICS_GET_VERSION &&
              kGpmVersion == NVML_GPM_SUPPORT_VERSION);
static_assert(kGpmActivity == NVML_GPM_METRIC_GRAPHICS_UTIL &&
              kGpmBusySms == NVML_GPM_METRIC_SM_UTIL &&
              kGpmTensor == NVML_GPM_METRIC_ANY_TENSOR_UTIL);
static_assert(kNotAvailable == static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE));

static_assert(sizeof(FieldValue) == sizeof(nvmlFieldValue_t));
SAME_MEMBER(FieldValue, field, nvmlFieldValue_t, fieldId);
SAME_MEMBER(FieldValue, result, nvmlFieldValue_t, nvmlReturn);
SAME_MEMBER(FieldValue, value, nvmlFieldValue_t, value.uiVal);

static_assert(sizeof(FabricInfo) == sizeof(nvmlGpuFabricInfo_t));
SAME_MEMBER(FabricInfo, result, nvmlGpuFabricInfo_t, status);
SAME_MEMBER(FabricInfo, state, nvmlGpuFabricInfo_t, state);

static_assert(kResetRequired == NVML_ERROR_RESET_REQUIRED && kMostNvLinks == NVML_NVLINK_MAX_LINKS);
static_assert(kNvLinkRecoveries == NVML_NVLINK_ERROR_DL_RECOVERY &&
              kNvLinkFlitCrcErrors == NVML_NVLINK_ERROR_DL_CRC_FLIT &&
              kNvLinkDataCrcErrors == NVML_NVLINK_ERROR_DL_CRC_DATA);
static_assert(kRecoveryActionField == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION &&
              kRecoveryByReboot == NVML_GPU_RECOVERY_ACTION_NODE_REBOOT);
static_assert(kFabricCompleted == NVML_GPU_FABRIC_STATE_COMPLETED);
static_assert(kHardwareSlowdown ==
              (nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown |
               nvmlClocksThrottleReasonHwPowerBrakeSlowdown));
