#include "commands/jobinfo/command.h"

int main(int argc, char** argv) { steward::jobinfo::run_command({argv + 1, argv + argc}); }
