# Each plugin is built when its library is installed. They see include/ and nothing of src/.

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WB_PLUGIN_DIR})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_library(plugin_common STATIC common/dds.c common/graph.c common/plugin.c common/roudi.c
            common/profile.c common/sweeper.c)
target_include_directories(plugin_common PUBLIC ${PROJECT_SOURCE_DIR}/include .)

include(../cmake/Plugins.cmake)

pkg_check_modules(ZEROMQ QUIET IMPORTED_TARGET libzmq)
if(ZEROMQ_FOUND)
  add_plugin(zeromq SOURCES zeromq/node.c zeromq/socket.c zeromq/zeromq.c
             LIBRARIES PkgConfig::ZEROMQ)
else()
  skip_plugin(zeromq libzmq3-dev)
endif()

include(../cmake/Zenoh.cmake)
if(ZENOH_HEADERS AND ZENOH_LIBRARY)
  add_plugin(zenoh SOURCES zenoh/inbox.c zenoh/node.c zenoh/peers.c zenoh/settings.c zenoh/shm.c
             zenoh/zenoh.c HEADERS ${ZENOH_HEADERS} LIBRARIES ${ZENOH_LIBRARY} Threads::Threads)
else()
  skip_plugin(zenoh "zenoh-c; see docs/zenoh.md")
endif()

# It runs .py files, and is no transport itself; the dash in its name keeps it out of the list.
# Debian's interpreter is the one that sees Debian's and ROS's packages.
find_program(Python3_EXECUTABLE python3 HINTS /usr/bin)
find_package(Python3 3.9 QUIET COMPONENTS Interpreter Development.Embed)
if(Python3_FOUND)
  add_plugin(python-host SOURCES python/host.c python/interpreter.c LIBRARIES Python3::Python)
  target_compile_definitions(plugin_python-host PRIVATE WB_PYTHON_PROGRAM="${Python3_EXECUTABLE}")
  if(WB_SANITIZE)
    target_compile_definitions(plugin_python-host PRIVATE WB_SANITISED)
  endif()
  configure_file(python/script.py ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python-host.py COPYONLY)
  install(FILES python/script.py DESTINATION ${WB_PLUGIN_DIR} RENAME python-host.py)
else()
  skip_plugin(python-host python3-dev)
endif()

add_library(plugin_net STATIC common/broker.c common/net.c)
target_link_libraries(plugin_net PUBLIC plugin_common)

find_path(NNG_HEADERS nng/protocol/pair0/pair.h)
find_library(NNG_LIBRARY nng)
if(NNG_HEADERS AND NNG_LIBRARY)
  add_plugin(nng SOURCES nng/nng.c nng/node.c nng/socket.c
             HEADERS ${NNG_HEADERS} LIBRARIES plugin_net ${NNG_LIBRARY})
else()
  skip_plugin(nng libnng-dev)
endif()

pkg_check_modules(MOSQUITTO QUIET IMPORTED_TARGET libmosquitto>=2)
if(MOSQUITTO_FOUND)
  add_plugin(mqtt SOURCES mqtt/mqtt.c LIBRARIES plugin_net PkgConfig::MOSQUITTO)
else()
  skip_plugin(mqtt libmosquitto-dev)
endif()

pkg_check_modules(NATS QUIET IMPORTED_TARGET libnats)
if(NATS_FOUND)
  add_plugin(nats SOURCES nats/nats.c LIBRARIES plugin_net PkgConfig::NATS Threads::Threads)
else()
  skip_plugin(nats libnats-dev)
endif()

pkg_check_modules(UCX QUIET IMPORTED_TARGET ucx>=1.10)
if(UCX_FOUND)
  add_plugin(ucx SOURCES ucx/ucx.c ucx/worker.c LIBRARIES plugin_net PkgConfig::UCX)
  set_target_properties(plugin_ucx PROPERTIES C_EXTENSIONS ON) # its headers use `typeof`
else()
  skip_plugin(ucx libucx-dev)
endif()

pkg_check_modules(XDP QUIET IMPORTED_TARGET libxdp>=1.2 libbpf>=0.8)
if(XDP_FOUND)
  add_plugin(xdp SOURCES xdp/filter.c xdp/frame.c xdp/queue.c xdp/route.c xdp/xdp.c
             LIBRARIES plugin_net PkgConfig::XDP)
else()
  skip_plugin(xdp "libxdp-dev and libbpf-dev")
endif()

set(patterns ${CMAKE_PREFIX_PATH} /usr/local /usr)
list(TRANSFORM patterns APPEND /include/iceoryx/v2.*)
set(iceoryx_folders "")
foreach(pattern ${patterns}) # one at a time, since a glob sorts what it finds
  file(GLOB found ${pattern})
  list(APPEND iceoryx_folders ${found})
endforeach()
find_path(ICEORYX_HEADERS iceoryx_binding_c/runtime.h HINTS ${iceoryx_folders})
find_library(ICEORYX_LIBRARY iceoryx_binding_c)
if(ICEORYX_HEADERS AND ICEORYX_LIBRARY)
  add_plugin(iceoryx SOURCES iceoryx/iceoryx.c iceoryx/node.c iceoryx/ports.c
             HEADERS ${ICEORYX_HEADERS} LIBRARIES ${ICEORYX_LIBRARY})
  # The header that has the version is C++.
  file(STRINGS ${ICEORYX_HEADERS}/iceoryx_versions.hpp line REGEX "define ICEORYX_LATEST_RELEASE")
  string(REGEX MATCH "[0-9]+\\.[0-9.]+" iceoryx_version "${line}")
  target_compile_definitions(plugin_iceoryx PRIVATE ICEORYX_VERSION="${iceoryx_version}")
else()
  skip_plugin(iceoryx libiceoryx-binding-c-dev)
endif()

pkg_check_modules(CYCLONEDDS QUIET IMPORTED_TARGET CycloneDDS>=0.10)
find_program(IDLC idlc)
if(CYCLONEDDS_FOUND AND IDLC)
  # -t leaves out type information, which the other stacks neither send nor need. If idlc fails,
  # so does the compiler, and that decides what becomes of the build.
  add_custom_command(OUTPUT keyed_seq.c keyed_seq.h DEPENDS common/keyed_seq.idl
                     COMMAND ${IDLC} -t ${CMAKE_CURRENT_SOURCE_DIR}/common/keyed_seq.idl || true)
  add_plugin(cyclonedds SOURCES cyclonedds/cyclonedds.c cyclonedds/domain.c cyclonedds/node.c
             cyclonedds/ports.c cyclonedds/settings.c keyed_seq.c
             HEADERS ${CMAKE_CURRENT_BINARY_DIR} ${iceoryx_folders} LIBRARIES PkgConfig::CYCLONEDDS)
  set_target_properties(plugin_cyclonedds PROPERTIES C_EXTENSIONS ON) # its headers use `asm`
else()
  skip_plugin(cyclonedds "cyclonedds-dev and cyclonedds-tools")
endif()

include(CheckLanguage)
if(NOT CMAKE_CXX_COMPILER) # a cached "not found" would hide a g++ that was installed since
  unset(CMAKE_CXX_COMPILER CACHE)
endif()
check_language(CXX)
# ROS puts each package's headers in a folder of its name. Before version 3 that name is fastrtps.
find_path(FASTDDS_HEADERS fastdds/dds/domain/DomainParticipant.hpp PATH_SUFFIXES fastdds fastrtps)
find_path(FASTCDR_HEADERS fastcdr/Cdr.h PATH_SUFFIXES fastcdr)
if(EXISTS ${FASTDDS_HEADERS}/fastdds/LibrarySettings.hpp)
  set(fast_major 3)
  find_library(FASTDDS_LIBRARY fastdds)
else()
  set(fast_major 2)
  find_library(FASTDDS_LIBRARY fastrtps)
endif()
find_library(FASTCDR_LIBRARY fastcdr)
if(CMAKE_CXX_COMPILER AND FASTDDS_HEADERS AND FASTDDS_LIBRARY AND FASTCDR_HEADERS
   AND FASTCDR_LIBRARY)
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_CXX_EXTENSIONS OFF)
  add_plugin(fastdds SOURCES fastdds/fastdds.cpp fastdds/node.cpp fastdds/participant.cpp
             fastdds/profile.cpp fastdds/qos.cpp HEADERS ${FASTDDS_HEADERS} ${FASTCDR_HEADERS}
             LIBRARIES ${FASTDDS_LIBRARY} ${FASTCDR_LIBRARY} Threads::Threads)
  target_compile_definitions(plugin_fastdds PRIVATE FAST_MAJOR=${fast_major})
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL CMAKE_C_COMPILER_ID)
    # One compiler cannot link the other's LTO objects.
    set_target_properties(plugin_common PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  endif()
else()
  skip_plugin(fastdds "g++, and libfastrtps-dev or libfastdds-dev")
endif()
