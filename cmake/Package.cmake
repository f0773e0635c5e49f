# `cpack` makes one .deb. cmake/Debian.cmake finishes it once its files are in place.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The wirebench maintainers" CACHE STRING "Maintainer field of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "benchmark suite for messaging transports")
set(CPACK_PACKAGE_DESCRIPTION
"Measures the send cost, round trip and throughput of sockets, shared memory
and middleware under one definition, beside the best that the host can do.
The recommended libraries are needed only by the plugins that measure them.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_WB_PLUGIN_DIR ${WB_PLUGIN_DIR})
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/Debian.cmake)
include(CPack)
