/* Stands in for NVML. $GPUS has a letter for each GPU: g is good, e has ECC errors, n has no ECC,
   l is lost. With none, the driver is not loaded. */
#include <stdlib.h>
#include <string.h>

int nvmlInit_v2(void) { return getenv("GPUS") ? 0 : 9; }

const char* nvmlErrorString(int code) { return code == 9 ? "Driver Not Loaded" : "GPU is lost"; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = strlen(getenv("GPUS"));
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, char** device) {
  *device = getenv("GPUS") + index;
  return **device == 'l' ? 15 : 0;
}

int nvmlDeviceGetTotalEccErrors(char* device, int type, int counter, unsigned long long* count) {
  *count = *device == 'e' && type == 1 && counter == 0 ? 2 : 0;
  return *device == 'n' ? 3 : 0;
}
