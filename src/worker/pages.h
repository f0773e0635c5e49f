/* Which pages of the program and its libraries a worker keeps resident. */
#ifndef WB_WORKER_PAGES_H
#define WB_WORKER_PAGES_H

#include <stdbool.h>

/* Loading a library maps far more of it than a worker ever uses. This releases the libraries'
 * read-only data, and their code `with_code`. What is needed comes back on use. */
void wb_pages_release_libraries(bool with_code);

/* Maps all of the program's own code, so that no timed loop faults in a page of it. */
void wb_pages_map_own_code(void);

#endif
