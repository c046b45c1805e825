# Finds Slurm's public headers, libslurm, and the directories of its programs and plugins.
#
#   SLURM_ROOT         the prefix of a Slurm that the site installed itself
#   SLURM_INCLUDE_DIR  the directory that holds slurm/slurm.h, if it is elsewhere
#
# Defines the targets Slurm::headers and Slurm::library, and SLURM_LUA_VERSION if it has a Lua plugin.

set(SLURM_ROOT "$ENV{SLURM_ROOT}" CACHE PATH "The prefix of a Slurm that the site installed itself")

# Given a root, never fall back on the system's Slurm: a plugin built for that would not load.
if(SLURM_ROOT)
  set(where PATHS ${SLURM_ROOT} NO_DEFAULT_PATH)
  set(sysconfdir ${SLURM_ROOT}/etc)
else()
  set(where PATHS /usr /usr/local)
  set(sysconfdir /etc/slurm)
endif()
set(lib_directories lib/${CMAKE_LIBRARY_ARCHITECTURE} lib64 lib)
set(plugin_directories ${lib_directories})
list(TRANSFORM plugin_directories APPEND /slurm)

find_path(SLURM_INCLUDE_DIR slurm/slurm.h ${where} PATH_SUFFIXES include)
find_library(SLURM_LIBRARY slurm ${where} PATH_SUFFIXES ${lib_directories})
find_path(SLURM_BIN_DIR sbatch ${where} PATH_SUFFIXES bin)
find_path(SLURM_SBIN_DIR slurmctld ${where} PATH_SUFFIXES sbin)
find_path(SLURM_PLUGIN_DIR auth_munge.so ${where}
  PATH_SUFFIXES ${plugin_directories} lib/${CMAKE_LIBRARY_ARCHITECTURE}/slurm-wlm)
set(SLURM_SYSCONFDIR ${sysconfdir} CACHE PATH "The directory in which this Slurm looks for slurm.conf")

if(EXISTS ${SLURM_INCLUDE_DIR}/slurm/slurm_version.h)
  file(STRINGS ${SLURM_INCLUDE_DIR}/slurm/slurm_version.h line REGEX "define SLURM_VERSION_NUMBER")
  string(REGEX MATCH "0x(..)(..)(..)" number "${line}")
  math(EXPR major "0x${CMAKE_MATCH_1}")
  math(EXPR minor "0x${CMAKE_MATCH_2}")
  math(EXPR micro "0x${CMAKE_MATCH_3}")
  string(REGEX REPLACE "^.$" "0${minor}" minor ${minor})
  set(SLURM_VERSION ${major}.${minor}.${micro})

  file(STRINGS ${PROJECT_SOURCE_DIR}/slurm-releases supported REGEX "^${major}\\.${minor} ")
  if(NOT supported)
    message(WARNING "Steward is not tested with Slurm ${major}.${minor}. "
      "Try it first with: ./dev matrix --slurm PREFIX")
  endif()
endif()

if(EXISTS ${SLURM_PLUGIN_DIR}/job_submit_lua.so)
  file(STRINGS ${SLURM_PLUGIN_DIR}/job_submit_lua.so name REGEX "^liblua.*5\\.[1-4]" LIMIT_COUNT 1)
  string(REGEX MATCH "5\\.[1-4]" SLURM_LUA_VERSION "${name}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Slurm
  REQUIRED_VARS SLURM_INCLUDE_DIR SLURM_LIBRARY SLURM_VERSION
  VERSION_VAR SLURM_VERSION
  REASON_FAILURE_MESSAGE "Install libslurm-dev or slurm-devel, or set SLURM_ROOT or SLURM_INCLUDE_DIR")

add_library(Slurm::headers INTERFACE IMPORTED)
target_include_directories(Slurm::headers INTERFACE ${SLURM_INCLUDE_DIR})
add_library(Slurm::library UNKNOWN IMPORTED)
set_target_properties(Slurm::library PROPERTIES IMPORTED_LOCATION ${SLURM_LIBRARY})
