/* The baseline flags of `run` and `scenario`, and their part in a run. */
#ifndef WB_CLI_BASELINES_H
#define WB_CLI_BASELINES_H

#include "cli/measuring.h"
#include "judge/baseline.h"
#include "judge/compare.h"

/* Starts as all zeros. */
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

/* Measures the baseline's points if there is one, and otherwise the selection. It prints the
 * result, saves the baseline or prints the verdicts, and gives the exit code. The caller frees the
 * plan. */
int wb_baselining_run(wb_baselining *self, wb_measuring *run);

#endif
