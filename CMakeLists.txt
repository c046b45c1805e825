cmake_minimum_required(VERSION 3.20)
project(steward VERSION 0.1.0 LANGUAGES CXX)

option(STEWARD_TESTS "Build the unit tests (needs GoogleTest)" OFF)
option(STEWARD_BENCH "Build the benchmarks' helpers" OFF)
option(STEWARD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/slurm)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
  -Wno-missing-field-initializers -fstack-protector-strong -fno-semantic-interposition -fno-plt)
if(STEWARD_WERROR)
  add_compile_options(-Werror)
endif()

# It makes the code that a decision runs smaller, which counts when the caches are cold.
include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto)
option(CMAKE_INTERPROCEDURAL_OPTIMIZATION "Optimise at link time" ${has_lto})

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
find_package(Slurm REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(simdjson REQUIRED)
find_package(CLI11 REQUIRED)
set(STEWARD_LUA_VERSION "" CACHE STRING
  "5.1 to 5.4; by default that of Slurm's Lua plugin, or else the newest")
if(NOT STEWARD_LUA_VERSION)
  set(STEWARD_LUA_VERSION ${SLURM_LUA_VERSION})
endif()
if(STEWARD_LUA_VERSION)
  find_package(Lua ${STEWARD_LUA_VERSION} EXACT REQUIRED)
else()
  find_package(Lua 5.1 REQUIRED)
endif()

set(STEWARD_PLUGIN_DIR lib/slurm CACHE STRING
  "Where the plugins are installed: absolute, or from the install prefix")

add_subdirectory(src)
if(STEWARD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(STEWARD_BENCH)
  add_subdirectory(bench)
endif()

install(DIRECTORY docs/ examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
