# What is installed beside the programs and plugins.
set(docs ${PROJECT_SOURCE_DIR}/docs)
install(DIRECTORY ${docs} ${PROJECT_SOURCE_DIR}/examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  ${PROJECT_SOURCE_DIR}/LICENSE
  DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The prefix may be chosen as late as `cmake --install --prefix`.
foreach(pair stewardd:controller steward-backup:controller steward-agent:node)
  string(REPLACE ":" ";" pair ${pair})
  list(POP_FRONT pair unit component)
  install(CODE "
    file(READ \"${CMAKE_CURRENT_SOURCE_DIR}/systemd/confinement\" confinement)
    set(bin \"${CMAKE_INSTALL_BINDIR}\")
    cmake_path(ABSOLUTE_PATH bin BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
    configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/systemd/${unit}.service.in\"
      \"${CMAKE_CURRENT_BINARY_DIR}/${unit}.service\" @ONLY)" COMPONENT ${component})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${unit}.service DESTINATION lib/systemd/system
    COMPONENT ${component})
endforeach()
install(FILES systemd/steward-backup.timer DESTINATION lib/systemd/system COMPONENT controller)
# /etc is outside the prefix, so the packages move it there.
install(FILES logrotate DESTINATION ${CMAKE_INSTALL_DATADIR}/steward COMPONENT controller)

foreach(pair steward:common stewardd:controller steward-health:node jobinfo:client)
  string(REPLACE ":" ";" pair ${pair})
  list(POP_FRONT pair program component)
  install(FILES completion.bash RENAME ${program} COMPONENT ${component}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()

find_program(STEWARD_LOWDOWN lowdown)
if(NOT STEWARD_LOWDOWN)
  message(WARNING "There will be no man pages, as lowdown is not installed")
  return()
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS man-pages)
file(STRINGS man-pages rows REGEX "^[a-z]")
set(filter ${CMAKE_CURRENT_SOURCE_DIR}/tables-to-lists.awk)
foreach(row ${rows})
  string(REGEX MATCH "^([^ ]+)\\.([1-8]) +([^ ]+) +([^ ]+) +(.*)" row "${row}")
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
  add_custom_command(OUTPUT ${page} DEPENDS ${docs}/${CMAKE_MATCH_3}.md ${filter} VERBATIM
    COMMAND printf "# NAME\\n\\n%s - %s\\n\\n" ${CMAKE_MATCH_1} ${CMAKE_MATCH_5} > ${page}.md
    COMMAND awk -f ${filter} ${docs}/${CMAKE_MATCH_3}.md >> ${page}.md
    COMMAND ${STEWARD_LOWDOWN} -s -Tman --out-no-smarty --parse-no-super -o ${page}
      -M title=${CMAKE_MATCH_1} -M section=${CMAKE_MATCH_2} -M "source=Steward ${PROJECT_VERSION}"
      ${page}.md)
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${CMAKE_MATCH_2}
    COMPONENT ${CMAKE_MATCH_4})
  list(APPEND pages ${page})
endforeach()
add_custom_target(man ALL DEPENDS ${pages})
