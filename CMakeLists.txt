cmake_minimum_required(VERSION 3.18)

file(STRINGS include/wirebench/version.h version_line REGEX "define WB_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(wirebench VERSION ${version} LANGUAGES C
        DESCRIPTION "Benchmark suite for messaging transports")

option(WB_TESTS "Build the tests" OFF)
option(WB_BENCH "Build the yardsticks of the benchmarks" OFF)
option(WB_PLUGINS "Build each plugin whose library is installed" ON)
option(WB_WERROR "Treat warnings as errors" OFF)
option(WB_LTO "Use link-time optimisation in release builds" ON)
option(WB_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
set(WB_SANITIZE "" CACHE STRING "Sanitisers, such as address,undefined or thread")

include(cmake/Toolchain.cmake)
include(cmake/BuildFacts.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET jansson hwloc libisal zlib yaml-0.1 nettle)

# The build tree has the layout of an installation, so the program finds its plugins in both.
set(WB_PLUGIN_DIR lib/wirebench)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/[^/]*$")
add_library(wirebench_core STATIC ${core_sources})
target_include_directories(wirebench_core PUBLIC include src PRIVATE ${WB_GENERATED_DIR})
target_compile_definitions(wirebench_core PRIVATE WB_PLUGIN_DIR_FROM_BIN="../${WB_PLUGIN_DIR}")
target_link_libraries(wirebench_core PUBLIC PkgConfig::LIBRARIES Threads::Threads m resolv ${CMAKE_DL_LIBS})
add_dependencies(wirebench_core build_facts)
include(cmake/ReportAssets.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/main_[a-z]*\\.c$")
add_library(wirebench_cli STATIC ${cli_sources})
target_link_libraries(wirebench_cli PUBLIC wirebench_core)

add_executable(wirebench src/cli/main_wirebench.c)
target_link_libraries(wirebench PRIVATE wirebench_cli)
add_executable(roundtrip-1us src/cli/main_roundtrip.c)
target_link_libraries(roundtrip-1us PRIVATE wirebench_cli)

if(WB_PLUGINS)
  add_subdirectory(plugins)
endif()
if(WB_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WB_BENCH)
  add_subdirectory(bench)
endif()
if(WB_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
include(cmake/Install.cmake)
