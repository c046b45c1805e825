/* Preloaded into slurmctld: for the threads that look up users, the database takes 50 ms, and does
 * not answer at all while the file $HANG_WHILE exists. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int getpwuid_r(uid_t uid, struct passwd* entry, char* buffer, size_t size, struct passwd** found) {
  int (*real)(uid_t, struct passwd*, char*, size_t, struct passwd**) =
      dlsym(RTLD_NEXT, "getpwuid_r");
  char thread[16] = "";
  prctl(PR_GET_NAME, thread);
  if (strcmp(thread, "steward-users") == 0) {
    do {
      usleep(50000);
    } while (access(getenv("HANG_WHILE"), F_OK) == 0);
  }
  return real(uid, entry, buffer, size, found);
}
