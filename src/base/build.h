/* How this program was built. */
#ifndef WB_BASE_BUILD_H
#define WB_BASE_BUILD_H

#include <jansson.h>

/* Why this build's figures are no results ("unoptimised", "sanitised"), or NULL when they are. */
const char *wb_build_flaw(void);

/* The `build` object of a result document. */
json_t *wb_build_describe(void);

#endif
