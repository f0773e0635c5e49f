/* The metrics of a point, and which of them decide its verdict. docs/gating.md gives the rule. */
#ifndef WB_JUDGE_METRICS_H
#define WB_JUDGE_METRICS_H

#include "judge/verdict.h"

/* Adds what --gate was given, such as "p50,p99=25". WB_BAD_INPUT names the cause. */
wb_status wb_gate_parse(const char *text, wb_metric_gate *gate, wb_error *error);

bool wb_gate_is_given(const wb_metric_gate *gate);

#endif
