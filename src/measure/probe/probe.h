/* The probe of a link: two workers find out what passes between their hosts, how long it takes, and
 * how their clocks relate. The initiator asks, and the responder answers until it is told to stop.
 */
#ifndef WB_MEASURE_PROBE_PROBE_H
#define WB_MEASURE_PROBE_PROBE_H

#include "measure/worker_context.h"

typedef struct wb_probe wb_probe;

/* It lives in the context's pool. Close it whatever this says. */
wb_status wb_probe_open(wb_worker_context *context, wb_probe **opened,
                        char address[WB_ADDRESS_MAX]);
wb_status wb_probe_connect(wb_probe *self, const char *address);

/* The initiator gives the context's report its `clock`, and for WB_PROBE_LINK its `network`. */
wb_status wb_probe_run(wb_probe *self);
void wb_probe_close(wb_probe *self);

#endif
