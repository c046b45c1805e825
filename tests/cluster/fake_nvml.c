/* Stands in for NVML. $GPUS, or the file in $GPUS_FILE, has a letter for each GPU:
     g good             n no ECC               e ECC errors            f could not remap a row
     p remap pending    r a page to retire     l lost                  h hangs its caller
     s slowed down      w half its PCIe lanes  k an NVLink is down     o no NVLink, and no fabric
     c NVLink errors    m fabric not ready     x needs a reset         b needs a reboot
     u used by the process in $GPU_PID
   A last d is there only if /dev/full, which stands for its device, can be opened. With neither
   variable, the driver is not loaded. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char gpus[65];

int nvmlInit_v2(void) { return getenv("GPUS") || getenv("GPUS_FILE") ? 0 : 9; }

const char* nvmlErrorString(int code) { return code == 9 ? "Driver Not Loaded" : "GPU is lost"; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  FILE* file = getenv("GPUS") ? fmemopen(getenv("GPUS"), strlen(getenv("GPUS")), "r")
                              : fopen(getenv("GPUS_FILE"), "r");
  if (fscanf(file, "%64s", gpus) != 1) return 999;
  fclose(file);
  *count = strlen(gpus);
  if (strchr(gpus, 'd') && open("/dev/full", O_RDWR) < 0) --*count;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, char** device) {
  *device = gpus + index;
  if (**device == 'h') pause();
  return **device == 'l' ? 15 : 0;
}

int nvmlDeviceGetTotalEccErrors(char* device, int type, int counter, unsigned long long* count) {
  *count = *device == 'e' && type == 1 && counter == 0 ? 2 : 0;
  return *device == 'n' ? 3 : 0;
}

int nvmlDeviceGetRemappedRows(char* device, unsigned* corrected, unsigned* uncorrected,
                              unsigned* is_pending, unsigned* has_failed) {
  if (*device == 'n' || *device == 'r') return 3;
  *corrected = *uncorrected = 1;
  *is_pending = *device == 'p';
  *has_failed = *device == 'f';
  return 0;
}

int nvmlDeviceGetRetiredPagesPendingStatus(char* device, int* is_pending) {
  *is_pending = *device == 'r';
  return *device == 'r' ? 0 : 3;
}

int nvmlDeviceGetFieldValues(char* device, int count, unsigned* field) {
  field[7] = field[0] == 230 ? 0 : 3;
  field[8] = *device == 'x' ? 4 : *device == 'b' ? 2 : 0;
  return count == 1 ? 0 : 2;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(char* device, unsigned long long* reasons) {
  *reasons = *device == 's' ? 0x48 : 0x4;
  return 0;
}

int nvmlDeviceGetCurrPcieLinkWidth(char* device, unsigned* width) {
  *width = *device == 'w' ? 8 : 16;
  return 0;
}

int nvmlDeviceGetMaxPcieLinkWidth(char* device, unsigned* width) {
  *width = 16;
  return device ? 0 : 2;
}

int nvmlDeviceGetNvLinkState(char* device, unsigned link, int* is_active) {
  *is_active = *device != 'o' && (*device != 'k' || link != 3);
  return link < 12 ? 0 : 2;
}

int nvmlDeviceGetNvLinkErrorCounter(char* device, unsigned link, int counter,
                                    unsigned long long* count) {
  *count = *device == 'c' && link == 5 && counter == 1 ? 9 : 7;
  return 0;
}

int nvmlDeviceGetGpuFabricInfo(char* device, unsigned char* info) {
  info[24] = *device == 'o' ? 0 : *device == 'm' ? 2 : 3;
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(char* device, unsigned* count, unsigned* processes) {
  *count = *device == 'u';
  if (*count) processes[0] = atoi(getenv("GPU_PID"));
  return 0;
}
