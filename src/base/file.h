/* Whole files in, and whole files out. */
#ifndef WB_BASE_FILE_H
#define WB_BASE_FILE_H

#include "base/error.h"

#include <stdbool.h>

/* Reads a file or pipe of at most `limit_bytes` into a terminated string, without a leading UTF-8
 * byte-order mark. The caller frees it. Every failure is WB_BAD_INPUT and names the path. */
wb_status wb_file_read(const char *path, size_t limit_bytes, char **text, size_t *length,
                       wb_error *error);

/* Says, before any work is done and without leaving anything, whether wb_file_write() could
 * write `path`. WB_BAD_INPUT if not. */
wb_status wb_file_check_writable(const char *path, wb_error *error);

/* Puts all of `bytes` at `path`, or leaves what was there: a full disk or a crash never damages an
 * earlier file. Without `replace`, an existing file is WB_BAD_INPUT. Devices, pipes, /dev/stdout
 * and /dev/stderr are simply written to. */
wb_status wb_file_write(const char *path, const void *bytes, size_t length, bool replace,
                        wb_error *error);

/* Whether two paths name one file, which need not exist yet. */
bool wb_file_same(const char *one, const char *other);

/* Calls `visit` with each open descriptor from `first` up; it may close that one. For want of
 * closefrom(), which came with glibc 2.34. */
void wb_visit_descriptors(int first, void (*visit)(int fd, void *context), void *context);

/* Removes a folder and all below it, if it is there. Links are not followed. */
void wb_remove_tree(const char *path);

#endif
