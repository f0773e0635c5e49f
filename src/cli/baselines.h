/* The baseline flags of `run`, and their part in a run. */
#ifndef WB_CLI_BASELINES_H
#define WB_CLI_BASELINES_H

#include "cli/measuring.h"
#include "judge/baseline.h"
#include "judge/compare.h"

/* Starts as all zeros. With neither name, the functions leave a run as it is. */
typedef struct wb_baselining {
    const char *save_name;
    const char *check_name;
    const char *folder;
    bool force;
    wb_compare_rule rule;

    wb_baseline baseline;
    wb_document stored;
} wb_baselining;

/* An argp child, whose input is a wb_baselining. */
extern const struct argp wb_baseline_flags;

/* Call before wb_measuring_start(). It refuses what could not be saved, or reads the baseline and
 * places the ends as they were. */
wb_status wb_baselining_prepare(wb_baselining *self, wb_measuring *run, wb_error *error);

/* Fills the run's plan, from the baseline if there is one and otherwise from the selection. */
wb_status wb_baselining_plan(wb_baselining *self, wb_measuring *run, wb_error *error);

/* Call after printing the run. It saves the baseline or prints the verdicts, and gives the exit
 * code that replaces `exit_code`. */
int wb_baselining_conclude(const wb_baselining *self, const wb_measuring *run, int exit_code);

#endif
