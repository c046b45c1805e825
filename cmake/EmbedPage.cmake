# Builds the dashboard's files, and Chart.js, into a target. The source tarball includes Chart.js.
find_file(STEWARD_CHART_JS chart.min.js DOC "Chart.js 3, minified" NO_DEFAULT_PATH
  PATHS ${PROJECT_SOURCE_DIR}/third-party /usr/share/javascript/chart.js /usr/share/nodejs/chart.js/dist)
if(NOT STEWARD_CHART_JS)
  message(FATAL_ERROR "This system has no Chart.js 3. Build from Steward's source tarball, which "
    "includes it; or set STEWARD_CHART_JS to dist/chart.min.js of the npm package chart.js@3.9.1")
endif()

function(steward_embed_page target directory)
  file(GLOB files CONFIGURE_DEPENDS ${directory}/*.html ${directory}/*.css ${directory}/*.js ${directory}/*.svg)
  set(rows "")
  foreach(file ${files} ${STEWARD_CHART_JS})
    cmake_path(GET file FILENAME name)
    if(file STREQUAL STEWARD_CHART_JS)
      set(name chart.js)
    endif()
    file(READ ${file} content)
    string(APPEND rows "{\"${name}\"sv, R\"steward(${content})steward\"sv},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  set(output ${PROJECT_BINARY_DIR}/page/page_files.inc)
  file(WRITE ${output}.new "using namespace std::string_view_literals;\n"
    "constexpr std::pair<std::string_view, std::string_view> kPageFiles[]{\n${rows}};\n")
  configure_file(${output}.new ${output} COPYONLY)
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/page)
endfunction()
