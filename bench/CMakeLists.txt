# Independent yardsticks for `make bench`: one small program for each C file.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE Threads::Threads)
endforeach()

# The planted slowdown of gate_targets.py.
add_library(slow_uds_fs MODULE ../tests/plugins/slow_uds_fs.c)
set_target_properties(slow_uds_fs PROPERTIES PREFIX "")

# Its plugin with a known highest rate.
add_library(bench_planted MODULE ../tests/plugins/planted.c)
set_target_properties(bench_planted PROPERTIES PREFIX "" OUTPUT_NAME planted
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
target_include_directories(bench_planted PRIVATE ${PROJECT_SOURCE_DIR}/include)

include(../cmake/Zenoh.cmake)
if(ZENOH_HEADERS AND ZENOH_LIBRARY)
  add_executable(zenoh_minimal zenoh/minimal.c)
  target_include_directories(zenoh_minimal SYSTEM PRIVATE ${ZENOH_HEADERS})
  target_link_libraries(zenoh_minimal PRIVATE ${ZENOH_LIBRARY})
endif()

# The least program for each library whose own benchmark is missing, or does other work.
set(minimal_names nng mqtt nats ucx)
set(minimal_libraries nng mosquitto nats ucp)
foreach(name library IN ZIP_LISTS minimal_names minimal_libraries)
  find_library(MINIMAL_${name} ${library})
  if(MINIMAL_${name} AND TARGET plugin_${name})
    add_executable(minimal_${name} minimal/main.c minimal/${name}.c)
    target_include_directories(minimal_${name} SYSTEM PRIVATE
                               $<TARGET_PROPERTY:plugin_${name},INCLUDE_DIRECTORIES>)
    target_link_libraries(minimal_${name} PRIVATE ${MINIMAL_${name}})
    set_target_properties(minimal_${name} PROPERTIES C_EXTENSIONS ON) # for UCX's headers
  endif()
endforeach()
