add_executable(submit_client submit_client.cpp)
steward_use(submit_client core slurm)
target_link_libraries(submit_client PRIVATE Slurm::headers)
add_executable(soak_client ${PROJECT_SOURCE_DIR}/tests/soak/client.cpp)
steward_use(soak_client core slurm)
target_link_libraries(soak_client PRIVATE Slurm::headers)

add_executable(simulated_agents agents.cpp)
steward_use(simulated_agents core slurm server)

foreach(end start stop)
  add_library(job_submit_stopwatch_${end} MODULE stopwatch.cpp)
  target_link_libraries(job_submit_stopwatch_${end} PRIVATE Slurm::headers)
  target_compile_definitions(job_submit_stopwatch_${end} PRIVATE STOPWATCH_END="${end}")
  set_target_properties(job_submit_stopwatch_${end} PROPERTIES PREFIX "")
endforeach()

add_custom_target(bench DEPENDS
  submit_client soak_client simulated_agents job_submit_stopwatch_start job_submit_stopwatch_stop)
