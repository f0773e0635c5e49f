# unit/test_*.c  one cmocka program each, linked with the other files of unit/
# tools/*.c      programs that the command-line tests run
# plugins/*.c    transports and preloaded libraries that misbehave on purpose
# cli/test_*.py  the command line, through pytest

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)

file(GLOB support_sources CONFIGURE_DEPENDS unit/*.c)
list(FILTER support_sources EXCLUDE REGEX "/test_[^/]*$")
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC wirebench_core PkgConfig::CMOCKA)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()
target_compile_definitions(test_scenario PRIVATE EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

target_compile_definitions(test_document PRIVATE WB_COMPAT="${CMAKE_CURRENT_SOURCE_DIR}/compat")

file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.c)
foreach(source ${tool_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE wirebench_core)
endforeach()

file(GLOB plugin_sources CONFIGURE_DEPENDS plugins/*.c)
foreach(source ${plugin_sources})
  get_filename_component(name ${source} NAME_WE)
  add_library(test_plugin_${name} MODULE ${source})
  set_target_properties(test_plugin_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  target_include_directories(test_plugin_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
endforeach()

# A file that is in neither list runs alone, which is always safe.
# These mostly wait, block or read files, so they run beside any other.
set(light bad_datagrams compare habits histlog includes interrupt isolation link manual
          plugin_identity real_networks released report report_answers report_html report_page
          report_topics rtps schema signals slurm trend tune two_hosts udp_pubsub xdp)
# These spin or compile on every CPU, so they run one at a time, beside the light ones.
set(busy ab baselines bisect brokers calibration calibration_spikes calibration_verdicts check
         compatibility ddsperf docs fanout gate gate_script graph_faults install interop languages
         large limits lists load many_hosts metrics plugin_build plugins roundtrip run scenario
         smoke socket_options vendor_settings zenoh)

# The label `quick` is for `make check`, which builds no plugins.
set(quick compare compatibility run)
# The label `unsanitised` is for files that run builds or scripts which a sanitiser does not change.
set(unsanitised docs gate_script includes install plugin_build)

# Debian's interpreter is the one that sees Debian's pytest.
find_program(WB_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(source ${cli_tests})
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${name})
  add_test(NAME cli_${name} COMMAND ${WB_PYTHON} -B -m pytest -q -p no:cacheprovider ${source})
  set_tests_properties(cli_${name} PROPERTIES LABELS cli TIMEOUT 1200
                       ENVIRONMENT WIREBENCH_BUILD=${PROJECT_BINARY_DIR})
  if(name IN_LIST busy)
    # They take the longest together, so the cost lets them start first.
    set_tests_properties(cli_${name} PROPERTIES RESOURCE_LOCK cpus COST 1000)
  elseif(NOT name IN_LIST light)
    set_tests_properties(cli_${name} PROPERTIES RUN_SERIAL ON)
  endif()
  foreach(label quick unsanitised)
    if(name IN_LIST ${label})
      set_property(TEST cli_${name} APPEND PROPERTY LABELS ${label})
    endif()
  endforeach()
endforeach()
