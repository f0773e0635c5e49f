/* What a mistyped name may have meant. */
#ifndef WB_BASE_SUGGEST_H
#define WB_BASE_SUGGEST_H

#include "base/pool.h"

/* "; did you mean sweep?" with the nearest of `names`, or up to three that are equally near, each
 * behind `prefix`. It is "" when none is near. Letter case does not count. */
const char *wb_suggest(wb_pool *pool, const char *typed, const wb_texts *names, const char *prefix);

#endif
