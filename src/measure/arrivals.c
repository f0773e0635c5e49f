#include "measure/arrivals.h"

/* A number further ahead than this is not from our sender. */
#define WIDEST_GAP (UINT64_C(1) << 28)

void wb_arrivals_start(wb_arrivals *arrivals, uint64_t first)
{
    arrivals->next = first;
    memset(arrivals->missing, 0, sizeof arrivals->missing);
}

static void pass_over(wb_arrivals *arrivals, uint64_t sequence)
{
    const uint64_t gap = WB_MIN(sequence - arrivals->next, WB_REORDER_SPAN);
    for (uint64_t missed = sequence - gap; missed < sequence; missed++) {
        arrivals->missing[missed % WB_REORDER_SPAN] = missed + 1;
    }
    arrivals->next = sequence + 1;
}

bool wb_arrivals_take_other(wb_arrivals *arrivals, const wb_link *link, wb_message message)
{
    wb_tally *tally = link->tally;
    const uint64_t sequence =
        message.length >= WB_HEADER_BYTES ? wb_payload_sequence(message.bytes) : UINT64_MAX;
    if (!wb_link_is_intact(link, message) || sequence > arrivals->next + WIDEST_GAP) {
        const bool ours = sequence == arrivals->next;
        *(ours ? &tally->corrupt : &tally->stray) += 1;
        arrivals->next += ours;
        return false;
    }
    if (sequence >= arrivals->next) {
        pass_over(arrivals, sequence);
        tally->received++;
        return true;
    }
    uint64_t *missing = &arrivals->missing[sequence % WB_REORDER_SPAN];
    if (*missing == sequence + 1) {
        *missing = 0;
        tally->reordered++;
        tally->received++;
    } else {
        tally->duplicated++;
    }
    return false;
}
