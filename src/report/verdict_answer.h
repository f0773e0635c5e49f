/* A comparison in a few sentences. */
#ifndef WB_REPORT_VERDICT_ANSWER_H
#define WB_REPORT_VERDICT_ANSWER_H

#include "report/counterparts.h"
#include "report/outline.h"

void wb_answer_verdicts(wb_block *answer, const wb_judged_pair *pair);

/* A metric's old or new figure, as a page spells its unit. */
wb_label wb_name_metric_value(const wb_metric_verdict *metric, double value);

/* The verdict on its `ratio`, whatever else was gated. */
wb_verdict wb_verdict_of_time(const wb_point_verdict *result);

#endif
