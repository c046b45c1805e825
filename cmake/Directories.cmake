# How the directories of src become libraries, and which of them may include which.

# CMake precompiles a header only for a target, and a target needs a source file.
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(precompiled PRIVATE fmt::fmt Threads::Threads)
target_precompile_headers(precompiled PRIVATE cmake/precompiled.h)

# Makes the headers of these directories of src visible to a target, and links their libraries.
# Nothing is inherited: an include from a directory that the target does not name fails to compile.
function(steward_use target)
  foreach(name ${ARGN})
    target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/include/${name})
    if(TARGET steward_${name} AND NOT target STREQUAL steward_${name})
      target_link_libraries(${target} PRIVATE steward_${name})
    endif()
  endforeach()
  target_link_libraries(${target} PRIVATE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
  target_precompile_headers(${target} REUSE_FROM precompiled)
endfunction()

# Creates an include directory in which only src/NAME can be seen.
function(steward_export_headers name)
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${view}/${name} SYMBOLIC)
endfunction()

# Compiles a target's sources as one unit for each directory. Parsing headers and instantiating the
# same templates again is otherwise most of the build's time. As a result, the names in the
# anonymous namespaces of one directory must all differ.
function(steward_compile_by_directory target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(RELATIVE_PATH directory)
    string(MAKE_C_IDENTIFIER ${directory} group)
    # Clang's analyzer reads the included .cpp files only of a unit that has this word in its name.
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP UnifiedSource_${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# Builds src/NAME as the library steward_NAME. USES names directories of src, and LINKS libraries.
function(steward_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(steward_${name} STATIC ${sources})
  steward_export_headers(${name})
  steward_use(steward_${name} ${name} ${arg_USES})
  target_link_libraries(steward_${name} PRIVATE ${arg_LINKS})
  steward_compile_by_directory(steward_${name})
endfunction()
