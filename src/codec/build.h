#ifndef WB_CODEC_BUILD_H
#define WB_CODEC_BUILD_H

#include "base/build.h"
#include "base/json.h"

/* The `build` object of a result document, for this program. */
json_t *wb_build_describe(void);

#endif
