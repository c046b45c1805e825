find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE
  steward_policy steward_node steward_billing steward_dashboard steward_torque
  Slurm::headers GTest::gtest_main)
# GoogleTest's macros take several times as long to optimise as to compile.
target_compile_options(unit_tests PRIVATE -O0)
add_test(NAME unit_tests COMMAND unit_tests)
target_compile_definitions(unit_tests PRIVATE STEWARD_RECORDINGS="${CMAKE_CURRENT_SOURCE_DIR}/resctrl")
