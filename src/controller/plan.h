/* The points of a run. */
#ifndef WB_CONTROLLER_PLAN_H
#define WB_CONTROLLER_PLAN_H

#include "controller/session.h"
#include "model/document.h"
#include "model/selection.h"

/* Starts as {.pool = .., .session = ..}. */
typedef struct wb_plan {
    wb_pool *pool;
    wb_session *session;
    wb_measurement **items;
    size_t count;
    wb_warnings warnings; /* of what was asked for, and applies to no point */
} wb_plan;

/* Puts the plugins' own names in place of the paths in a selection. */
wb_status wb_plan_name_plugins(wb_plan *plan, wb_selection *selection, wb_error *error);

/* Appends the selected points; those that do not apply are already closed as skipped.
 * WB_BAD_INPUT for a transport or option that there is not. */
wb_status wb_plan_select(wb_plan *plan, const wb_selection *selection, wb_error *error);

/* Appends one point, with defaults for the settings that it lacks. */
wb_status wb_plan_add(wb_plan *plan, wb_spec spec, wb_error *error);

/* Whether a stored point can be measured again. WB_BAD_INPUT says why not. One whose transport is
 * gone passes, and wb_plan_add() closes it as failed. */
wb_status wb_plan_check_stored(const wb_point *point, wb_error *error);

void wb_plan_free(wb_plan *plan);

#endif
