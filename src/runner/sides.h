/* What each of the two wirebenches of an alternating comparison is to measure. */
#ifndef WB_RUNNER_SIDES_H
#define WB_RUNNER_SIDES_H

#include "result/paired.h"
#include "runner/plan.h"

/* The caller opens the session. In the plan, each spec describes one round. */
typedef struct wb_side {
    wb_session *session;
    wb_plan plan;
} wb_side;

/* As wb_plan_select(), but the selection's count or duration is that of one round. A selection
 * that leaves everything open gives the `send` points, which a shared host can decide quickly. */
wb_status wb_side_select(wb_side *side, const wb_selection *selection, wb_error *error);

/* The points that the `comparison` of a result left inconclusive, with their settings. Only the
 * selection's count or duration applies. WB_BAD_INPUT when there are none. */
wb_status wb_side_settle(wb_side *side, const json_t *result, const wb_selection *selection,
                         wb_error *error);

/* Whether the point needs a process at each end, which makes its rounds slower and noisier. */
bool wb_side_has_two_ends(const wb_spec *spec);

bool wb_side_names_a_bench(const wb_selection *selection);

void wb_side_close(wb_side *side);

#endif
