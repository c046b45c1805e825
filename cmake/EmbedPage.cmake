# Builds the portal's page into a target. scripts/page bundles it, and needs Node.js only if the
# bundle is out of date. The source tarball includes the bundle.
function(steward_embed_page target)
  set(page ${PROJECT_SOURCE_DIR}/src/browser)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/page COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB sources CONFIGURE_DEPENDS ${page}/*.* ${page}/pages/* ${page}/parts/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources}
    ${PROJECT_SOURCE_DIR}/docs/reference/openapi.yaml)

  file(GLOB files ${page}/bundle/*.*)
  set(rows "")
  foreach(file ${files})
    cmake_path(GET file FILENAME name)
    file(READ ${file} content)
    string(APPEND rows "{\"${name}\"sv, R\"steward(${content})steward\"sv},\n")
  endforeach()
  set(output ${PROJECT_BINARY_DIR}/page/page_files.inc)
  file(WRITE ${output}.new "using namespace std::string_view_literals;\n"
    "constexpr std::pair<std::string_view, std::string_view> kPageFiles[]{\n${rows}};\n")
  configure_file(${output}.new ${output} COPYONLY)
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/page)
endfunction()
