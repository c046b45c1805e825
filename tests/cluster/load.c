/* Known loads. Each pair of arguments is one, and they run in order:
     cpu SECONDS     spins for that much CPU time
     memory MIB      fills that much memory, and keeps it
     read FILE       reads the file from its disk
     sleep SECONDS */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static void read_from_disk(const char* path) {
  static char buffer[1 << 16];
  const int file = open(path, O_RDONLY);
  if (file < 0) exit(1);
  posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  while (read(file, buffer, sizeof buffer) > 0) {
  }
}

int main(int count, char** words) {
  for (int i = 1; i + 1 < count; i += 2) {
    const double amount = atof(words[i + 1]);
    if (strcmp(words[i], "cpu") == 0) {
      for (const double end = cpu_seconds() + amount; cpu_seconds() < end;) {
        for (volatile int spin = 0; spin < 100000; ++spin) {
        }
      }
    }
    if (strcmp(words[i], "memory") == 0) memset(malloc(amount * (1 << 20)), 1, amount * (1 << 20));
    if (strcmp(words[i], "read") == 0) read_from_disk(words[i + 1]);
    if (strcmp(words[i], "sleep") == 0) usleep(amount * 1e6);
  }
  return 0;
}
