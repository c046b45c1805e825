add_executable(made_up_history EXCLUDE_FROM_ALL made_up_history.cpp)
steward_use(made_up_history core slurm server)
