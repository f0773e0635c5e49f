/* From what the user selected to the points of a run. */
#ifndef WB_RUNNER_PLAN_H
#define WB_RUNNER_PLAN_H

#include "runner/session.h"

enum { WB_MAX_SELECTED = 64 };

/* All zeros selects the default run. */
typedef struct wb_selection {
    bool benches[WB_BENCHES];
    char transports[WB_MAX_SELECTED][WB_NAME_MAX]; /* may hold "all" */
    size_t transport_count;
    size_t sizes[WB_MAX_SELECTED];
    size_t size_count;
    uint32_t readers[WB_MAX_SELECTED];
    size_t reader_count;
    char peer_transport[WB_NAME_MAX];
    wb_setting options[WB_MAX_SELECTED]; /* a key is OPTION or TRANSPORT.OPTION */
    size_t option_count;
    bool wait_given;
    wb_wait wait;
    uint32_t batch;
    uint32_t window;
    double rate_hz;
    bool quick;
    uint32_t rounds;
    uint64_t count;
    int64_t duration_ns;
} wb_selection;

/* Starts as all zeros. */
typedef struct wb_plan {
    wb_point **points;
    size_t count;
} wb_plan;

/* Appends the selected points; those that do not apply are already closed as skipped.
 * WB_BAD_INPUT for a transport or option that there is not. */
wb_status wb_plan_select(wb_plan *plan, wb_session *session, const wb_selection *selection,
                         wb_error *error);

/* Appends one point, with defaults for the rounds and the budget that it leaves at 0. */
wb_status wb_plan_add(wb_plan *plan, wb_session *session, wb_spec spec, bool quick,
                      wb_error *error);

/* Appends the points of a stored document, each with the settings that it was measured with. One
 * whose transport is gone is closed as failed. */
wb_status wb_plan_repeat(wb_plan *plan, wb_session *session, const json_t *document,
                         wb_error *error);

void wb_plan_free(wb_plan *plan);

#endif
