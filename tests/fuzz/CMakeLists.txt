# One libFuzzer program for each fuzz_*.c. Its seeds, if any, are in seeds/<name>/.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE wirebench_core)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
