find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
steward_use(unit_tests core slurm policy node server commands)
target_link_libraries(unit_tests PRIVATE fuzz_targets Slurm::headers GTest::gtest_main ${RAPIDCHECK})
# Clang's analyzer skips these units, unlike those of src. It would spend minutes in GoogleTest.
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
add_dependencies(unit_tests spank_steward steward-lua task_steward)
add_test(NAME unit_tests COMMAND unit_tests)
target_compile_definitions(unit_tests PRIVATE STEWARD_RECORDINGS="${CMAKE_CURRENT_SOURCE_DIR}/resctrl"
  STEWARD_SMALL_PLUGIN="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/task_steward.so"
  STEWARD_REFERENCE="${PROJECT_SOURCE_DIR}/docs/reference"
  STEWARD_RELEASED="${PROJECT_SOURCE_DIR}/tests/released-15ea94a")

# For test_reports.py: stewardd with the example consumer, and no other change.
add_executable(stewardd_with_example ${PROJECT_SOURCE_DIR}/examples/consumer/long_jobs.cpp
  $<TARGET_OBJECTS:stewardd_main> $<TARGET_OBJECTS:steward_server>)
steward_use(stewardd_with_example core slurm commands server policy)
