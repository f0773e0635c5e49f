/* Fits what was asked for to one transport and to the hosts. */
#ifndef WB_RUNNER_FIT_H
#define WB_RUNNER_FIT_H

#include "runner/session.h"

/* The two ends' descriptions, from wb_session_transport(). */
typedef struct wb_ends_known {
    const json_t *initiator;
    const json_t *responder;
} wb_ends_known;

wb_status wb_fit_look_up(wb_session *session, const wb_spec *spec, wb_ends_known *ends,
                         wb_error *error);

/* The way of waiting that does these transports justice on these CPUs. */
wb_wait wb_fit_default_wait(const wb_session *session, wb_ends_known ends, wb_bench bench);

/* Fills in the rounds and the duration that the spec leaves at 0, and drops the settings that its
 * bench or transport would ignore. */
void wb_fit_settings(const wb_session *session, wb_ends_known ends, bool quick, wb_spec *spec);

/* WB_UNSUPPORTED when the point does not apply, WB_FAILED when its transport is unavailable, and
 * WB_BAD_INPUT when measuring it would stall the machine or give a wrong figure. */
wb_status wb_fit_check(const wb_session *session, wb_ends_known ends, const wb_spec *spec,
                       wb_error *error);

/* Whether the two ends share a CPU. */
bool wb_fit_ends_overlap(const wb_session *session);

#endif
