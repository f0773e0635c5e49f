/* The files of code that a process runs, and what they hold. */
#ifndef WB_HOST_LIBRARIES_H
#define WB_HOST_LIBRARIES_H

#include "base/pool.h"

/* The real paths of this program and of each shared library that it has loaded by now. */
wb_texts wb_libraries_loaded(wb_pool *pool);

/* As sha256sum prints it; "" for a file that cannot be read. */
const char *wb_file_sha256(wb_pool *pool, const char *path);

#endif
