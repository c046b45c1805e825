#include "commands/commands.h"

int main(int argc, char** argv) { return steward::commands::run_steward(argc, argv); }
