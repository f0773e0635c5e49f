/* One end of a Pulse link: frames on a datagram channel, and optional backpressure.
 *
 * Acknowledgements have a socket of their own. On the frames' socket, a sender waiting for one
 * would have to read past frames that its caller has not asked for yet.
 *
 * The functions that take `void *channel` are operations of wb_transport. */
#ifndef WB_TRANSPORT_PULSE_CHANNEL_H
#define WB_TRANSPORT_PULSE_CHANNEL_H

#include "protocol/pulse/frame.h"
#include "transport/socket/datagram.h"

typedef struct wb_pulse_channel wb_pulse_channel;

/* `config->max_bytes` is that of an envelope. Both ends must agree on `backpressure`. */
wb_status wb_pulse_channel_open(const wb_datagram_config *config, bool backpressure,
                                wb_pulse_channel **opened, char address[WB_ADDRESS_MAX]);
wb_status wb_pulse_channel_connect(void *channel, const char *address);
wb_status wb_pulse_channel_ready(void *channel);
/* NULL is allowed. */
void wb_pulse_channel_close(void *channel);

/* Frames the envelope with the next sequence number and the time. Under backpressure it says
 * WB_AGAIN while the window is full, and fails once that has lasted WB_PULSE_TIMEOUT_NS. */
wb_status wb_pulse_channel_send(void *channel, const void *envelope, size_t length);
wb_status wb_pulse_channel_flush(void *channel);

/* The envelope is lent until the next call. An unsound frame is counted, and gives WB_AGAIN. */
wb_status wb_pulse_channel_receive(wb_pulse_channel *channel, wb_pulse_frame *frame,
                                   int64_t timeout_ns);

/* The frames that this end can hold unread, or 0 where backpressure sees to that. */
uint32_t wb_pulse_channel_unguarded_window(const wb_pulse_channel *channel);
/* Datagrams on this end's ports that were no sound frame or acknowledgement from the far end. */
uint64_t wb_pulse_channel_rejected(const wb_pulse_channel *channel);
/* What carries the frames. */
const wb_datagram *wb_pulse_channel_carrier(const wb_pulse_channel *channel);
void wb_pulse_channel_describe(void *channel, const wb_describer *describer);

#endif
