/* How this program was built. */
#ifndef WB_BASE_BUILD_H
#define WB_BASE_BUILD_H

#include <stdbool.h>

typedef struct wb_build {
    const char *version, *commit, *compiler, *type, *flags;
    bool optimised, sanitised;
} wb_build;

extern const wb_build wb_this_build;

/* Why this build's figures are no results ("unoptimised", "sanitised"), or NULL when they are. */
const char *wb_build_flaw(void);

#endif
