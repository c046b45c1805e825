/* Preloaded, it kills the process just before its $KILL_AT'th change of a directory. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void count(void) {
  static int calls;
  if (++calls == atoi(getenv("KILL_AT"))) raise(SIGKILL);
}

int mkdirat(int directory, const char* name, mode_t mode) {
  count();
  return syscall(SYS_mkdirat, directory, name, mode);
}

int symlinkat(const char* text, int directory, const char* name) {
  count();
  return syscall(SYS_symlinkat, text, directory, name);
}

int renameat(int from, const char* name, int to, const char* new_name) {
  count();
  return syscall(SYS_renameat2, from, name, to, new_name, 0);
}

int unlinkat(int directory, const char* name, int flags) {
  count();
  return syscall(SYS_unlinkat, directory, name, flags);
}
