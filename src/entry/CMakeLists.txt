# The programs and plugins. The target `product` builds them all.
add_custom_target(product)
steward_export_headers(entry)

function(steward_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  steward_use(${name} entry core slurm ${arg_USES})
  add_dependencies(product ${name})
endfunction()

# EXPORTS is a file that lists the plugin's entry points. No other symbol is visible.
function(steward_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXPORTS" "SOURCES")
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${arg_EXPORTS})
  add_library(${name} MODULE ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE Slurm::headers ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES PREFIX "" LINK_DEPENDS ${exports})
  add_dependencies(product ${name})
endfunction()

# slurmctld must never unload such a plugin, because its threads keep running.
function(steward_controller_plugin name exports)
  steward_plugin(${name} EXPORTS job_submit/${exports}.exports SOURCES ${ARGN})
  steward_use(${name} entry core slurm policy)
  target_link_options(${name} PRIVATE LINKER:-z,nodelete,-z,now)
  add_dependencies(${name} steward-lua)
endfunction()

# Every sbatch, srun or step loads such a plugin, so it links none of our libraries.
function(steward_spank_plugin name)
  list(TRANSFORM ARGN PREPEND spank/)
  steward_plugin(${name} EXPORTS spank/spank.exports SOURCES ${ARGN})
  target_include_directories(${name} PRIVATE
    ${PROJECT_BINARY_DIR}/include/entry ${PROJECT_BINARY_DIR}/include/node)
endfunction()

function(steward_alias program name)
  add_custom_command(TARGET ${program} POST_BUILD COMMAND
    ${CMAKE_COMMAND} -E create_symlink ${program} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
endfunction()

# Sections and consumers register themselves, so nothing refers to them. The linker would leave them
# out if it took only the objects that it needs from each library.
steward_program(steward SOURCES programs/steward.cpp $<TARGET_OBJECTS:steward_policy>
  $<TARGET_OBJECTS:steward_node> $<TARGET_OBJECTS:steward_server> USES commands policy node server)
add_library(stewardd_main OBJECT stewardd/main.cpp stewardd/budget_scope.cpp)
steward_use(stewardd_main entry core slurm server policy commands)
target_link_libraries(stewardd_main PRIVATE CLI11::CLI11)
steward_program(stewardd SOURCES $<TARGET_OBJECTS:stewardd_main> $<TARGET_OBJECTS:steward_server>
  USES commands server policy)
steward_program(steward-mail SOURCES programs/steward_mail.cpp USES server)
steward_program(steward-health SOURCES programs/steward_health.cpp USES commands node)
steward_program(steward-node SOURCES programs/steward_node.cpp USES commands node)
steward_program(steward-agent SOURCES programs/steward_agent.cpp USES node server)
steward_program(steward-report SOURCES programs/steward_report.cpp USES server)
steward_program(steward-torque SOURCES programs/steward_torque.cpp USES commands)
steward_program(jobinfo SOURCES programs/jobinfo.cpp USES commands)
steward_program(steward-lua SOURCES programs/steward_lua.cpp USES policy)
# People never start these, so they are kept with the plugins.
set_target_properties(steward-lua steward-node steward-report PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

add_library(submit_entry OBJECT job_submit/entry.cpp)
steward_use(submit_entry entry core slurm policy)
target_link_libraries(submit_entry PRIVATE Slurm::headers)
set(submit_entry $<TARGET_OBJECTS:submit_entry>)
steward_controller_plugin(job_submit_steward job_submit job_submit/job_submit.cpp ${submit_entry})
steward_controller_plugin(job_submit_steward_capture job_submit job_submit/capture.cpp)
steward_controller_plugin(steward_for_lua lua_module job_submit/lua_module.cpp ${submit_entry})
target_include_directories(steward_for_lua SYSTEM PRIVATE ${LUA_INCLUDE_DIR})
set_target_properties(steward_for_lua PROPERTIES OUTPUT_NAME steward)

steward_spank_plugin(spank_steward entry.cpp confinement.cpp helper.cpp steps.cpp
  task_environment.cpp)
steward_spank_plugin(spank_report report.cpp helper.cpp)
steward_spank_plugin(task_steward task.cpp)
add_library(patch_release OBJECT patch_release.cpp)
target_link_libraries(patch_release PRIVATE Slurm::headers)
foreach(plugin job_submit_steward job_submit_steward_capture task_steward)
  target_link_libraries(${plugin} PRIVATE patch_release)
endforeach()
# task_steward.so finds the plugin by this name, wherever it was loaded from.
target_link_options(spank_steward PRIVATE LINKER:-soname,spank_steward.so)

steward_alias(steward parallel-ssh-cmd)
# Other packages have programs of these names, so they are a component that can be left out.
foreach(name dispatch gnodes je js mj nodes pbsnodes qalter qdel qhold qrerun qrls qstat qsub qwait qx)
  steward_alias(steward-torque ${name})
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} TYPE BIN COMPONENT torque EXCLUDE_FROM_ALL)
endforeach()

install(TARGETS steward)
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/parallel-ssh-cmd TYPE BIN)
install(TARGETS spank_steward spank_report steward-lua steward-report job_submit_steward_capture
  DESTINATION ${STEWARD_PLUGIN_DIR})
install(TARGETS stewardd steward-mail COMPONENT controller)
install(TARGETS job_submit_steward steward_for_lua DESTINATION ${STEWARD_PLUGIN_DIR} COMPONENT controller)
install(TARGETS steward-health steward-agent COMPONENT node)
install(TARGETS steward-node task_steward DESTINATION ${STEWARD_PLUGIN_DIR} COMPONENT node)
install(TARGETS jobinfo steward-torque COMPONENT client)
