# The manual pages and shell completions, which scripts/manual makes by running the built programs.

find_program(WB_PYTHON python3 HINTS /usr/bin)
find_program(WB_CMARK cmark-gfm)
if(NOT WB_PYTHON OR NOT WB_CMARK OR CMAKE_CROSSCOMPILING OR WB_SANITIZE)
  install(CODE [[message(WARNING "No manual pages and no shell completion: "
                         "they need python3, cmark-gfm and a native build without sanitisers")]])
  return()
endif()

set(share ${PROJECT_BINARY_DIR}/share)
file(GLOB manual_sources CONFIGURE_DEPENDS docs/*.md scripts/manual/*.py)
add_custom_command(OUTPUT ${share}/man/man1/wirebench.1
  COMMAND ${WB_PYTHON} -B -m manual ${PROJECT_BINARY_DIR}/bin ${PROJECT_SOURCE_DIR}/docs ${share}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/scripts
  DEPENDS wirebench roundtrip-1us ${manual_sources}
  COMMENT "Writing the manual pages and shell completions"
  VERBATIM)
add_custom_target(manual ALL DEPENDS ${share}/man/man1/wirebench.1)
install(DIRECTORY ${share}/ DESTINATION share)
