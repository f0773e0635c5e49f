/* A progress bar on standard error, when that is a terminal. */
#ifndef WB_CLI_PROGRESS_H
#define WB_CLI_PROGRESS_H

#include "controller/run.h"

wb_progress wb_cli_progress;

/* Wipes the bar; call it before printing. */
void wb_cli_progress_clear(void);

#endif
