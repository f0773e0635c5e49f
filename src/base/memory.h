/* Memory that a timed loop may touch. */
#ifndef WB_BASE_MEMORY_H
#define WB_BASE_MEMORY_H

#include <stddef.h>

/* Zeroed, aligned to a page and already faulted in; on huge pages when it is large enough and the
 * host offers them. NULL when memory is short. Give it back with free(). */
void *wb_alloc_resident(size_t bytes);

#endif
