/* Floors: the least that a medium allows, written without any transport's code. They have the shape
 * of a transport so that the same loops drive them. */
#ifndef WB_MEASURE_FLOOR_FLOOR_H
#define WB_MEASURE_FLOOR_FLOOR_H

#include "model/spec.h"

/* The floor of that medium, for this point. Its `summary` says in words what it does. It takes no
 * options. Messages too large for a datagram get the floor of the matching stream socket. */
wb_transport wb_floor_for(wb_medium medium, wb_pattern pattern, const wb_spec *spec);

/* The tables that it chooses from. */
extern const wb_transport wb_floor_udp;
extern const wb_transport wb_floor_udp_segmented;
extern const wb_transport wb_floor_unix_datagram;
extern const wb_transport wb_floor_unix_batched;
extern const wb_transport wb_floor_tcp;
extern const wb_transport wb_floor_unix_stream;
extern const wb_transport wb_floor_line;     /* one line for both ways. It cannot block */
extern const wb_transport wb_floor_exchange; /* one slot each way: one message in flight */
extern const wb_transport wb_floor_slots;

#endif
