#include "protocol/pulse/flow.h"

void wb_pulse_acknowledge(wb_pulse_sender *sender, uint64_t next_sequence)
{
    if (next_sequence > sender->acknowledged && next_sequence <= sender->next_sequence) {
        sender->acknowledged = next_sequence;
        sender->waiting = false;
    }
}

bool wb_pulse_has_stalled(wb_pulse_sender *sender, int64_t now_ns)
{
    if (!sender->waiting) {
        sender->waiting = true;
        sender->waiting_since_ns = now_ns;
    }
    return now_ns - sender->waiting_since_ns >= WB_PULSE_TIMEOUT_NS;
}

bool wb_pulse_take_ack(wb_pulse_receiver *receiver, int64_t now_ns)
{
    const bool drained = receiver->next_sequence - receiver->reported > receiver->window / 4;
    const bool due = now_ns - receiver->reported_at_ns >= WB_PULSE_ACK_INTERVAL_NS;
    if (receiver->next_sequence == 0 || !(drained || due)) {
        return false;
    }
    receiver->reported = receiver->next_sequence;
    receiver->reported_at_ns = now_ns;
    return true;
}
