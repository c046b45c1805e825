/* Preloaded, it stands in for an NVMe drive whose critical warnings are in $NVME_WARNINGS, and for
   a clock whose offset in microseconds is in $CLOCK_OFFSET. */
#include <linux/ioctl.h>
#include <linux/nvme_ioctl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <unistd.h>

int ioctl(int file, unsigned long request, struct nvme_admin_cmd* command) {
  if (request != NVME_IOCTL_ADMIN_CMD) return syscall(SYS_ioctl, file, request, command);
  if (command->opcode != 2 || command->cdw10 != 0x007f0002 || command->data_len != 512) return 2;
  *(uint8_t*)(uintptr_t)command->addr = atoi(getenv("NVME_WARNINGS"));
  return 0;
}

int adjtimex(struct timex* clock) {
  clock->status = STA_NANO;
  clock->offset = atol(getenv("CLOCK_OFFSET")) * 1000;
  clock->esterror = 16000000;
  clock->maxerror = clock->offset == 0 ? 16000000 : 1000;
  return 0;
}
