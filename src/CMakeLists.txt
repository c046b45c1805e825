# The libraries. Their order and USES are the allowed direction of dependencies.
steward_library(core LINKS yaml-cpp::yaml-cpp SQLite3::SQLite3 PkgConfig::pq
  CURL::libcurl PkgConfig::microhttpd PkgConfig::munge PkgConfig::gnutls PkgConfig::crypto ZLIB::ZLIB
  simdjson::simdjson)
steward_library(slurm USES core LINKS Slurm::headers ${CMAKE_DL_LIBS})
steward_library(policy USES core slurm LINKS simdjson::simdjson PkgConfig::re2
  ${LUA_LIBRARIES} ${CMAKE_DL_LIBS})
steward_library(node USES core slurm LINKS simdjson::simdjson ${CMAKE_DL_LIBS})
steward_library(server USES core slurm LINKS simdjson::simdjson PkgConfig::rabbitmq)
steward_library(commands USES core slurm policy node server LINKS PkgConfig::re2 CLI11::CLI11)

# A program loads the shared libraries of every unit that it uses, and most need none of these ones'.
set_source_files_properties(core/http/server.cpp core/http/certificate.cpp core/base/base64.cpp
  core/base/gzip.cpp core/model/series_format.cpp core/model/measurement_format.cpp
  core/model/recent_use.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(steward_policy SYSTEM PRIVATE ${LUA_INCLUDE_DIR})

include(EmbedPage)
steward_embed_page(steward_server)
# So that a change to the page compiles only this file.
set_source_files_properties(server/portal/page_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A program links libslurm. A plugin gets Slurm's symbols from the daemon that loads it.
set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
target_link_libraries(steward_slurm INTERFACE $<${is_program}:Slurm::library>)
# See slurm/client/database_calls.cpp.
target_link_options(steward_slurm INTERFACE
  $<${is_program}:LINKER:--export-dynamic-symbol=slurmdbd_msg_type_2_str>)

cmake_path(ABSOLUTE_PATH STEWARD_PLUGIN_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
  OUTPUT_VARIABLE plugin_dir)
file(RELATIVE_PATH plugin_dir_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${plugin_dir})
foreach(name BIN_DIR SBIN_DIR PLUGIN_DIR)
  string(REGEX REPLACE ".*-NOTFOUND" "" slurm_${name} "${SLURM_${name}}")
endforeach()
configure_file(core/base/build_info.h.in ${PROJECT_BINARY_DIR}/include/core/build_info.h)

add_subdirectory(entry)
