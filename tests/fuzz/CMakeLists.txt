add_library(fuzz_targets STATIC program_output.cpp requests.cpp site_files.cpp targets.cpp)
target_include_directories(fuzz_targets PUBLIC . PRIVATE ../unit)
steward_use(fuzz_targets core slurm policy node server commands)
target_compile_definitions(fuzz_targets PUBLIC STEWARD_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")

# A separate target, so that it is compiled and linted even without libFuzzer.
add_library(fuzz_entry OBJECT entry.cpp)
steward_use(fuzz_entry core)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)
if(STEWARD_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer -static-libsan)
  add_dependencies(fuzzer task_steward) # It is the seed of the target plugin_file.
endif()
