/* Progress on standard error: a bar on a terminal, and otherwise a line a minute in a long run. */
#ifndef WB_CLI_PROGRESS_H
#define WB_CLI_PROGRESS_H

#include "controller/run.h"

wb_progress wb_cli_progress;

/* Moves it on within the round that wb_cli_progress() announced, by a share from 0 to 1. */
void wb_cli_progress_in_round(double share_of_round);

/* Wipes the bar; call it before printing. */
void wb_cli_progress_clear(void);

#endif
