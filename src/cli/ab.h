/* What `gate` and `bisect` take from `ab`: its flags, its measuring and its output. */
#ifndef WB_CLI_AB_H
#define WB_CLI_AB_H

#include "cli/cli.h"
#include "controller/ab.h"
#include "controller/sides.h"

typedef struct wb_ab_request {
    wb_side sides[WB_SIDES];
    wb_selection selection;
    wb_ab_rule how;
    wb_document unsettled; /* its schema is 0 without --settle */
    const char *only;      /* the id of the one point to measure, or NULL */
    bool may_be_same;      /* two equal builds are no mistake, and get no warning */
    const char *scenario;
    const char *out;
    bool json;
} wb_ab_request;

/* All flags of `ab` but --old and --new, as an argp child. Its input is a zeroed wb_ab_request. */
extern const struct argp wb_ab_flags;

/* Measures the two sides in turns. The verdicts last as long as the program, and their warnings
 * have been said. */
wb_status wb_cli_ab_measure(const wb_ab_request *asked, wb_comparison **verdicts, wb_error *error);

/* Keeps the verdicts as the last result, prints them, writes them to --out, and gives the exit
 * code. */
int wb_cli_ab_conclude(const wb_ab_request *asked, wb_comparison *verdicts);

#endif
