/* Under timestamps=kernel: an end's share of its messages' trips. The log stands between the loops
 * and the transport, so neither does anything for it, and it costs nothing when it is off.
 *
 * Its memory is bounded. Which messages it keeps depends only on their sequence numbers and on how
 * many there were, so both ends keep the same ones. */
#ifndef WB_MEASURE_TRIP_LOG_H
#define WB_MEASURE_TRIP_LOG_H

#include "measure/link.h"

typedef struct wb_trip_log wb_trip_log;

/* Takes over the link's operations if its endpoint has timestamps, and else gives a NULL log. Call
 * it once the ends have joined. */
wb_status wb_trip_log_start(wb_link *link, const wb_job *job, wb_trip_log **log);

/* Gives the link its operations back, adds the last phase's trips to `report`, and frees the log.
 * Takes a NULL log. */
void wb_trip_log_finish(wb_trip_log *log, wb_pool *pool, wb_node_report *report);

#endif
