/* What a result records about the machine. */
#ifndef WB_HOST_FACTS_H
#define WB_HOST_FACTS_H

#include <jansson.h>

/* The `host` object of a result document. It takes a few milliseconds and cannot fail: a fact that
 * the host does not give is left out. */
json_t *wb_host_describe(void);

#endif
