/* Whether data still arrives at this host. A transport shows only whole messages, and a large one
 * on a bad link can take far longer than the link's rate suggests. */
#ifndef WB_MEASURE_TRAFFIC_H
#define WB_MEASURE_TRAFFIC_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as all zeros. */
typedef struct wb_traffic {
    uint64_t bytes;
    int64_t read_ns;
    bool silent;
} wb_traffic;

/* Call it again and again once a wait is overdue. It says yes for the first second, and then for as
 * long as the host's interfaces take in more than a control channel does. */
bool wb_traffic_flows(wb_traffic *self, int64_t now_ns);

#endif
