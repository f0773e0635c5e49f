/* Adds control submessages to an outbox. */
#ifndef WB_PROTOCOL_RTPS_ENCODE_H
#define WB_PROTOCOL_RTPS_ENCODE_H

#include "protocol/rtps/headers.h"
#include "protocol/rtps/outbox.h"

/* The two entities that a control submessage is between, and its count. */
typedef struct wb_rtps_control {
    uint32_t reader;
    uint32_t writer;
    uint32_t count;
} wb_rtps_control;

/* A heartbeat always asks for an answer. */
void wb_rtps_add_heartbeat(wb_rtps_outbox *outbox, wb_rtps_control control, int64_t first,
                           int64_t last);
/* The samples from `first` up to `end` will never come. */
void wb_rtps_add_gap(wb_rtps_outbox *outbox, wb_rtps_control control, int64_t first, int64_t end);
void wb_rtps_add_acknack(wb_rtps_outbox *outbox, wb_rtps_control control,
                         const wb_rtps_set *missing, bool final);
void wb_rtps_add_nack_frag(wb_rtps_outbox *outbox, wb_rtps_control control, int64_t sequence,
                           const wb_rtps_set *missing);
/* A PROBE or an ECHO. The count of a probe is that of the fragments of `sequence` that were sent.
 */
void wb_rtps_add_probe(wb_rtps_outbox *outbox, wb_rtps_kind kind, wb_rtps_control control,
                       int64_t sequence, const wb_rtps_probe *probe);

#endif
