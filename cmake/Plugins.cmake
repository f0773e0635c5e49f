# add_plugin() and skip_plugin(), and the summary of what a build left out.
# Included, it defines them; the summary runs this same file as a script.

if(CMAKE_SCRIPT_MODE_FILE)
  file(GLOB reasons ${SKIPPED}/*.missing ${PLUGINS}/*.missing)
  foreach(file ${reasons})
    get_filename_component(name ${file} NAME_WE)
    file(READ ${file} reason)
    string(STRIP "${reason}" reason)
    message("Left out the plugin ${name}: ${reason}")
  endforeach()
  return()
endif()

# A ROS or conda installation that the shell has activated comes after CMAKE_PREFIX_PATH, and before
# the system's folders.
string(REPLACE ":" ";" activated "$ENV{CMAKE_PREFIX_PATH}:$ENV{AMENT_PREFIX_PATH}:$ENV{CONDA_PREFIX}")
list(APPEND CMAKE_PREFIX_PATH ${activated})

set(WB_SKIPPED_DIR ${CMAKE_CURRENT_BINARY_DIR}/skipped)
set(WB_OPTIONAL_STEP ${CMAKE_CURRENT_LIST_DIR}/optional-step)
file(REMOVE_RECURSE ${WB_SKIPPED_DIR})
add_custom_target(plugin_summary ALL
  COMMAND ${CMAKE_COMMAND} -DSKIPPED=${WB_SKIPPED_DIR} -DPLUGINS=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
          -P ${CMAKE_CURRENT_LIST_FILE}
  COMMENT "Summing up the plugins"
  VERBATIM)
add_dependencies(plugin_summary wirebench)

function(add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" "" "SOURCES;HEADERS;LIBRARIES")
  add_library(plugin_${name} MODULE ${plugin_SOURCES})
  set_target_properties(plugin_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        INSTALL_RPATH_USE_LINK_PATH ON)
  target_include_directories(plugin_${name} SYSTEM PRIVATE ${plugin_HEADERS})
  target_link_libraries(plugin_${name} PRIVATE plugin_common ${plugin_LIBRARIES})
  add_dependencies(plugin_summary plugin_${name})
  install(TARGETS plugin_${name} LIBRARY DESTINATION ${WB_PLUGIN_DIR} OPTIONAL)

  # `wirebench list` reads this file. A developer's build stops at the error instead.
  set(reason ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name}.missing)
  if(WB_TESTS OR WB_WERROR)
    file(REMOVE ${reason})
    return()
  endif()
  set_target_properties(plugin_${name} PROPERTIES
                        RULE_LAUNCH_COMPILE "\"${WB_OPTIONAL_STEP}\" compile \"${reason}\""
                        RULE_LAUNCH_LINK "\"${WB_OPTIONAL_STEP}\" link \"${reason}\"")
  install(FILES ${reason} DESTINATION ${WB_PLUGIN_DIR} OPTIONAL)
endfunction()

function(skip_plugin name packages)
  file(REMOVE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name}.missing)
  file(WRITE ${WB_SKIPPED_DIR}/${name}.missing "it needs ${packages}")
endfunction()
