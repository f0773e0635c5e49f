#ifndef WB_CODEC_BUILD_H
#define WB_CODEC_BUILD_H

#include "base/build.h"
#include "base/fields.h"

/* The `build` object of a result document, for this program. */
wb_fields wb_build_describe(wb_pool *pool);

#endif
