/* Runs git or a build to its end. */
#ifndef WB_REPOSITORY_PROCESS_H
#define WB_REPOSITORY_PROCESS_H

#include "base/error.h"

#include <signal.h>

typedef struct wb_process {
    const char *const *words; /* ended by NULL */
    const char *folder;       /* to run it in */
    int out;                  /* descriptors for its output; it gets no input and no terminal */
    int errors;
    const volatile sig_atomic_t *interrupted;
} wb_process;

/* A signal N gives the exit code 128 + N. WB_BAD_INPUT when it cannot be started. An interrupt ends
 * the process with all that it started, and is WB_FAILED. */
wb_status wb_process_run(const wb_process *process, int *exit_code, wb_error *error);

#endif
