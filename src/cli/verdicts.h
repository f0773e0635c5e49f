/* What `compare`, `ab` and `run --baseline` share: the threshold, the table and the exit code. */
#ifndef WB_CLI_VERDICTS_H
#define WB_CLI_VERDICTS_H

#include "cli/cli.h"
#include "judge/compare.h"

/* --threshold, as an argp child. Its input is a double, which it initialises. */
extern const struct argp wb_threshold_flag;

/* --risk. Its input is a double, which stays 0 unless the flag is given. */
extern const struct argp wb_risk_flag;

/* --gate. Its input is a wb_metric_gate that starts as all zeros. */
extern const struct argp wb_gate_flag;

/* --threshold, --risk, --gate and --absolute. Its input is a wb_compare_rule, which it initialises.
 */
extern const struct argp wb_compare_flags;

/* Prints a finished comparison, as a table or as JSON, and gives its exit code. */
int wb_cli_print_verdicts(const wb_comparison *comparison, bool json);

/* Says the outcome on standard error, for a command whose output is JSON; gives the exit code. */
int wb_cli_say_verdict(const wb_comparison *comparison);

#endif
