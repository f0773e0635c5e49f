/* Records which code a plugin's point ran. In the point's first round its workers list their
 * libraries, after their figures are taken. Once that round is over, one more worker hashes the
 * files that the session has not met on that host. */
#ifndef WB_CONTROLLER_LIBRARIES_H
#define WB_CONTROLLER_LIBRARIES_H

#include "controller/exchange.h"
#include "controller/session.h"

/* Gives the point its `plugin_sha256` and `libraries`, from the nodes of a round that went well.
 * A file that cannot be hashed has "" for its hash. */
void wb_libraries_record(wb_session *session, const wb_exchange *round,
                         wb_measurement *measurement);

/* WB_BAD_INPUT if both points loaded one and the same file in place of a library in `built`. The
 * paths there are for the message; only their names count, without the version after ".so". */
wb_status wb_libraries_check_apart(const wb_texts *built, const wb_point *one,
                                   const wb_point *other, wb_error *error);

#endif
