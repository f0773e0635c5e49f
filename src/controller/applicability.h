/* Fits what was asked for to one transport and to the hosts. */
#ifndef WB_CONTROLLER_APPLICABILITY_H
#define WB_CONTROLLER_APPLICABILITY_H

#include "controller/session.h"

/* What each end's host knows of that end's transport. */
typedef struct wb_ends {
    const wb_transport_info *initiator;
    const wb_transport_info *responder;
} wb_ends;

wb_status wb_ends_look_up(wb_session *session, const wb_spec *spec, wb_ends *ends, wb_error *error);

/* Whether each end has a process of its own. */
static inline bool wb_ends_are_two(wb_ends ends, const wb_bench *bench)
{
    return wb_bench_has_two_ends(bench) && ends.initiator->medium != WB_MEDIUM_NONE;
}

/* Whether the spec's bench and transport would heed that setting. */
bool wb_setting_applies(wb_ends ends, const wb_spec *spec, wb_setting_id id);

/* Drops the settings that do not apply, and gives the defaults to those that are not set. */
void wb_spec_complete(const wb_session *session, wb_ends ends, wb_spec *spec);

/* WB_UNSUPPORTED when the point does not apply, WB_FAILED when its transport is unavailable, and
 * WB_BAD_INPUT when measuring it would stall the machine or give a wrong figure. */
wb_status wb_spec_check_applies(const wb_session *session, wb_ends ends, const wb_spec *spec,
                                wb_error *error);

#endif
