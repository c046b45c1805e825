# How the directories of src become libraries, and which of them may include which.

# Makes the headers of these directories of src visible to a target, and links their libraries.
# Nothing is inherited: an include from a directory that the target does not name fails to compile.
function(steward_use target)
  foreach(name ${ARGN})
    target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/include/${name})
    if(TARGET steward_${name} AND NOT target STREQUAL steward_${name})
      target_link_libraries(${target} PRIVATE steward_${name})
    endif()
  endforeach()
  target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads)
endfunction()

# Creates an include directory in which only src/NAME can be seen.
function(steward_export_headers name)
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${view}/${name} SYMBOLIC)
endfunction()

# Builds src/NAME as the library steward_NAME. USES names directories of src, and LINKS libraries.
function(steward_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(steward_${name} STATIC ${sources})
  steward_export_headers(${name})
  steward_use(steward_${name} ${name} ${arg_USES})
  target_link_libraries(steward_${name} PRIVATE ${arg_LINKS})
endfunction()
