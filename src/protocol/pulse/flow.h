/* Pulse backpressure: the receiver reports how far it has read, and the sender stays within a
 * window of that. Nothing is sent again, so it prevents loss and repairs none. */
#ifndef WB_PROTOCOL_PULSE_FLOW_H
#define WB_PROTOCOL_PULSE_FLOW_H

#include <stdbool.h>
#include <stdint.h>

#define WB_PULSE_ACK_INTERVAL_NS INT64_C(1000000)
#define WB_PULSE_TIMEOUT_NS INT64_C(5000000000)

/* Zero both halves, then set `window`, in frames. */
typedef struct wb_pulse_sender {
    uint64_t window;
    uint64_t next_sequence;
    uint64_t acknowledged;
    bool waiting;
    int64_t waiting_since_ns;
} wb_pulse_sender;

typedef struct wb_pulse_receiver {
    uint64_t window;
    uint64_t next_sequence; /* one past the highest seen */
    uint64_t reported;
    int64_t reported_at_ns;
} wb_pulse_receiver;

static inline bool wb_pulse_has_room(const wb_pulse_sender *sender)
{
    return sender->next_sequence - sender->acknowledged < sender->window;
}

/* An acknowledgement that is old, or that is of frames not yet sent, changes nothing. */
void wb_pulse_acknowledge(wb_pulse_sender *sender, uint64_t next_sequence);
/* Call while there is no room. True once that has lasted WB_PULSE_TIMEOUT_NS. */
bool wb_pulse_has_stalled(wb_pulse_sender *sender, int64_t now_ns);

static inline void wb_pulse_note_frame(wb_pulse_receiver *receiver, uint64_t sequence)
{
    if (sequence >= receiver->next_sequence) {
        receiver->next_sequence = sequence + 1;
    }
}

/* Whether to send `next_sequence` now, which then counts as done: when a quarter of the window has
 * been read since the last time, or an interval has passed. The second also repeats a report, in
 * case it was lost. */
bool wb_pulse_take_ack(wb_pulse_receiver *receiver, int64_t now_ns);

#endif
