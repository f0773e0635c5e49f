#include "measure/arrivals.h"

/* A number further ahead than this is not from our sender. */
#define WIDEST_GAP (UINT64_C(1) << 28)

void wb_arrivals_start(wb_arrivals *arrivals, uint64_t first)
{
    arrivals->next = first;
    if (arrivals->has_gaps) {
        memset(arrivals->missing, 0, sizeof arrivals->missing);
        arrivals->has_gaps = false;
    }
}

static uint64_t *word_of(wb_arrivals *arrivals, uint64_t sequence)
{
    return &arrivals->missing[sequence % WB_REORDER_SPAN / 64];
}

static void pass_over(wb_arrivals *arrivals, uint64_t sequence)
{
    const uint64_t gap = WB_MIN(sequence - arrivals->next, WB_REORDER_SPAN);
    for (uint64_t missed = sequence - gap; missed < sequence; missed++) {
        *word_of(arrivals, missed) |= UINT64_C(1) << missed % 64;
    }
    arrivals->has_gaps = true;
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
    const uint64_t bit = UINT64_C(1) << sequence % 64;
    if (arrivals->next - sequence > WB_REORDER_SPAN || (*word_of(arrivals, sequence) & bit) == 0) {
        tally->duplicated++;
        return false;
    }
    *word_of(arrivals, sequence) &= ~bit;
    tally->reordered++;
    tally->received++;
    return true;
}
