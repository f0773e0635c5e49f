/* Cleaning up after libraries that put files at fixed paths. A worker may be killed at any moment,
 * so the cleaning is left to a shell that outlives it. The shell is spawned, never forked: a fork
 * would make the worker's pages fault again inside the timed loop. */
#ifndef WB_PLUGINS_COMMON_SWEEPER_H
#define WB_PLUGINS_COMMON_SWEEPER_H

#include "common/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Once this process has ended, removes the files that match `patterns`: shell patterns, with
 * blanks between them and none inside. */
wb_status sweeper_remove_later(const wb_config *config, const char *patterns);

#ifdef __cplusplus
}
#endif

#endif
