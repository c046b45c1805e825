# Each folder is a target, and sees the headers of only those that it links: an include against the
# direction of dependencies does not compile.
function(steward_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE;EXCEPT")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}/*.cpp)
  list(REMOVE_ITEM sources ${arg_EXCEPT} "")
  add_library(steward_${name} STATIC ${sources})
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${view}/${name} SYMBOLIC)
  target_include_directories(steward_${name} PUBLIC ${view})
  list(TRANSFORM arg_USES PREPEND steward_)
  target_link_libraries(steward_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

if(NOT TARGET SQLite3::SQLite3)
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()

steward_folder(base PRIVATE yaml-cpp::yaml-cpp simdjson::simdjson)
target_link_libraries(steward_base PUBLIC fmt::fmt Threads::Threads)
steward_folder(model USES base)
steward_folder(terminal USES base)
steward_folder(slurm USES model PRIVATE Slurm::headers ${CMAKE_DL_LIBS})
# A plugin gets Slurm's symbols from the daemon that loads it.
target_link_libraries(steward_slurm INTERFACE
  $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:Slurm::library>)
# See slurm/database_calls.cpp.
target_link_options(steward_slurm INTERFACE
  $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--export-dynamic-symbol=slurmdbd_msg_type_2_str>)
steward_folder(policy USES slurm PRIVATE simdjson::simdjson ${LUA_LIBRARIES} ${CMAKE_DL_LIBS})
file(GLOB interpreter policy/lua/*.cpp)
set_source_files_properties(${interpreter} plugins/lua_module.cpp
  PROPERTIES COMPILE_FLAGS "-isystem ${LUA_INCLUDE_DIR}")
steward_folder(lab USES slurm)
file(GLOB spank CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} plugins/spank/*.cpp)
steward_folder(plugins USES policy slurm PRIVATE Slurm::headers
  EXCEPT plugins/job_submit.cpp plugins/lua_module.cpp plugins/capture.cpp ${spank})
steward_folder(workbench USES policy lab terminal)
steward_folder(resctrl USES base)
steward_folder(health USES slurm resctrl PRIVATE ${CMAKE_DL_LIBS})
steward_folder(node USES health)
steward_folder(remote USES base)
steward_folder(node_tools USES node terminal
  EXCEPT node_tools/steward_health.cpp node_tools/steward_node.cpp)
steward_folder(service USES base PRIVATE PkgConfig::httplib PkgConfig::microhttpd PkgConfig::munge)
steward_folder(reports USES model PRIVATE PkgConfig::rabbitmq CURL::libcurl)
steward_folder(sqlite USES base PRIVATE SQLite3::SQLite3)
steward_folder(billing USES slurm reports sqlite terminal)
steward_folder(jobinfo USES slurm terminal)
steward_folder(torque USES slurm terminal PRIVATE PkgConfig::re2)
steward_folder(metrics USES slurm)
steward_folder(dashboard USES metrics service sqlite)
include(EmbedPage)
steward_embed_page(steward_dashboard dashboard/page)
steward_folder(site USES policy node_tools billing metrics service)
steward_folder(tools USES workbench remote dashboard site jobinfo
  EXCEPT tools/steward.cpp tools/stewardd.cpp tools/steward_report.cpp
    tools/jobinfo.cpp tools/steward_torque.cpp)

# A build machine may have Slurm's headers and none of its programs.
foreach(folder BIN_DIR SBIN_DIR PLUGIN_DIR)
  if(SLURM_${folder})
    set(value ${SLURM_${folder}})
  else()
    set(value "")
  endif()
  target_compile_definitions(steward_slurm PUBLIC STEWARD_SLURM_${folder}="${value}")
endforeach()
target_compile_definitions(steward_slurm PRIVATE STEWARD_SLURM_SYSCONFDIR="${SLURM_SYSCONFDIR}")

cmake_path(ABSOLUTE_PATH STEWARD_PLUGIN_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
  OUTPUT_VARIABLE plugin_dir)
file(RELATIVE_PATH plugin_dir_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${plugin_dir})
set_property(SOURCE slurm/folders.cpp PROPERTY COMPILE_DEFINITIONS
  STEWARD_PLUGIN_DIR="${plugin_dir}" STEWARD_PLUGIN_DIR_FROM_BIN="${plugin_dir_from_bin}")

foreach(program steward stewardd)
  add_executable(${program} tools/${program}.cpp)
  target_link_libraries(${program} PRIVATE steward_tools CLI11::CLI11)
  target_link_options(${program} PRIVATE LINKER:--as-needed)
  target_compile_definitions(${program} PRIVATE STEWARD_VERSION="${PROJECT_VERSION}")
endforeach()

add_custom_target(product DEPENDS steward stewardd)

# A plugin is never unloaded, as its threads run on.
function(steward_plugin name entry kind uses)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/plugins/${kind}.exports)
  add_library(${name} MODULE plugins/${entry}.cpp)
  target_link_libraries(${name} PRIVATE steward_${uses} Slurm::headers)
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${exports},--as-needed,-z,nodelete,-z,now,-z,relro)
  set_target_properties(${name} PROPERTIES PREFIX "" LINK_DEPENDS ${exports})
  add_dependencies(product ${name})
endfunction()

steward_plugin(job_submit_steward job_submit job_submit plugins)
steward_plugin(job_submit_steward_capture capture job_submit slurm)
steward_plugin(steward_for_lua lua_module lua_module plugins)
set_target_properties(steward_for_lua PROPERTIES OUTPUT_NAME steward)

# Every sbatch, srun or step loads these, so they link nothing of ours.
function(steward_spank name)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/plugins/spank/spank.exports)
  list(TRANSFORM ARGN PREPEND plugins/spank/)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} PRIVATE
    ${PROJECT_BINARY_DIR}/include/plugins ${PROJECT_BINARY_DIR}/include/node
    ${PROJECT_BINARY_DIR}/include/resctrl)
  target_link_libraries(${name} PRIVATE Slurm::headers ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports},--as-needed,-z,relro)
  set_target_properties(${name} PROPERTIES PREFIX "" LINK_DEPENDS ${exports})
  add_dependencies(product ${name})
endfunction()

steward_spank(spank_steward entry.cpp confinement.cpp helper.cpp task_environment.cpp)
steward_spank(spank_report report.cpp helper.cpp)
steward_spank(task_steward task.cpp)
# task_steward.so finds it by this, wherever it was loaded from.
target_link_options(spank_steward PRIVATE LINKER:-soname,spank_steward.so)

foreach(program health node)
  add_executable(steward-${program} node_tools/steward_${program}.cpp)
  target_link_libraries(steward-${program} PRIVATE steward_node_tools)
  target_link_options(steward-${program} PRIVATE LINKER:--as-needed)
endforeach()
add_executable(steward-report tools/steward_report.cpp)
target_link_libraries(steward-report PRIVATE steward_reports steward_slurm)
target_link_options(steward-report PRIVATE LINKER:--as-needed)
set_target_properties(steward-node steward-report PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_dependencies(product steward-health steward-node steward-report)

set(other_name ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/parallel-ssh-cmd)
add_custom_command(TARGET steward POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink steward ${other_name})

add_executable(jobinfo tools/jobinfo.cpp)
target_link_libraries(jobinfo PRIVATE steward_tools)
add_executable(steward-torque tools/steward_torque.cpp)
target_link_libraries(steward-torque PRIVATE steward_torque)
foreach(program jobinfo steward-torque)
  target_link_options(${program} PRIVATE LINKER:--as-needed)
  add_dependencies(product ${program})
endforeach()

# Other packages have programs of these names, so they are a component that can be left out.
foreach(name dispatch gnodes je js mj nodes pbsnodes qalter qdel qhold qrerun qrls qstat qsub qwait qx)
  add_custom_command(TARGET steward-torque POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink steward-torque ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} TYPE BIN COMPONENT torque EXCLUDE_FROM_ALL)
endforeach()

install(TARGETS steward)
install(FILES ${other_name} TYPE BIN)
install(TARGETS spank_steward spank_report steward-report job_submit_steward_capture
  DESTINATION ${STEWARD_PLUGIN_DIR})
install(TARGETS stewardd COMPONENT controller)
install(TARGETS job_submit_steward steward_for_lua DESTINATION ${STEWARD_PLUGIN_DIR} COMPONENT controller)
install(TARGETS steward-health COMPONENT node)
install(TARGETS steward-node task_steward DESTINATION ${STEWARD_PLUGIN_DIR} COMPONENT node)
install(TARGETS jobinfo steward-torque COMPONENT client)
