// The process in which a Lua rule runs: steward-lua BUILD. The policy starts one for each rule.
#include <cstdio>
#include <exception>

#include "policy/lua_helper/serve.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("steward-lua: only Steward's submit policy starts this program\n", stderr);
    return 2;
  }
  try {
    return steward::policy::lua::serve(argv[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "steward-lua: %s\n", error.what());
    return 1;
  }
}
