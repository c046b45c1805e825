// A C module for Lua whose functions misbehave. None of them uses its Lua state.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int luaopen_bad_module(void* lua) { return *(volatile int*)((char*)0 + (lua == 0)); }

int crash(void* lua) { return luaopen_bad_module(lua); }

int leave(void* lua) { exit(lua != 0 ? 3 : 4); }

int hang(void* lua) {
  while (lua != 0) pause();
  return 0;
}

int eat_memory(void* lua) {
  while (lua != 0) *(volatile char*)malloc(1 << 26) = 1;
  return 0;
}

int write_to_steward(void* lua) {
  char bytes[64];
  memset(bytes, lua != 0 ? 'x' : 'y', sizeof(bytes));
  return write(3, bytes, sizeof(bytes)) < 0;
}
