/* The release that these headers belong to. The build reads its version from here. */
#ifndef WIREBENCH_VERSION_H
#define WIREBENCH_VERSION_H

#define WB_VERSION "0.2.0"

#endif
