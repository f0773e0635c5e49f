/* What each of the two wirebenches of `ab` is to measure. In such a plan, each spec describes one
 * round. */
#ifndef WB_CONTROLLER_SIDES_H
#define WB_CONTROLLER_SIDES_H

#include "controller/plan.h"

/* As wb_plan_select(), but the selection's count or duration is that of one round. A selection
 * that leaves everything open gives the `send` points, which a shared host can decide quickly. */
wb_status wb_side_select(wb_plan *side, const wb_selection *selection, wb_error *error);

/* The points that the `comparison` of a result left inconclusive, with their settings. Only the
 * selection's count or duration applies. WB_BAD_INPUT when there are none. */
wb_status wb_side_settle(wb_plan *side, const wb_document *result, const wb_selection *selection,
                         wb_error *error);

#endif
