/* Stands in for NVML. $GPUS has a letter for each GPU: g is good, e has ECC errors, n has no ECC,
   l is lost, f could not remap a row, p has a remap pending, r is older and has a page to retire.
   A last d is there only if /dev/full, which stands for its device, can be opened. With none, the
   driver is not loaded. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

int nvmlInit_v2(void) { return getenv("GPUS") ? 0 : 9; }

const char* nvmlErrorString(int code) { return code == 9 ? "Driver Not Loaded" : "GPU is lost"; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = strlen(getenv("GPUS"));
  if (strchr(getenv("GPUS"), 'd') && open("/dev/full", O_RDWR) < 0) --*count;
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
