# Finds zenoh-c 1.x in any prefix, or where scripts/fetch-zenoh puts it.
find_path(ZENOH_HEADERS zenoh_commons.h PATH_SUFFIXES include
          PATHS $ENV{CONDA_PREFIX} ${PROJECT_SOURCE_DIR}/build/zenoh)
find_library(ZENOH_LIBRARY zenohc HINTS ${ZENOH_HEADERS}/../lib)
