#include "measure/arrivals.h"

/* A number further ahead than this is not from our sender. */
#define WIDEST_GAP (UINT64_C(1) << 28)

static uint64_t *word_of(wb_arrivals *arrivals, uint64_t sequence)
{
    return &arrivals->missing[sequence % WB_REORDER_SPAN / 64];
}

/* Sets the bits of the numbers from `known` up to `end`. */
static void fill(wb_arrivals *arrivals, uint64_t end, bool missing)
{
    for (uint64_t at = end - WB_MIN(end - arrivals->known, WB_REORDER_SPAN); at < end;) {
        const uint64_t count = WB_MIN(64 - at % 64, end - at);
        const uint64_t bits = UINT64_MAX >> (64 - count) << at % 64;
        uint64_t *word = word_of(arrivals, at);
        *word = missing ? *word | bits : *word & ~bits;
        at += count;
    }
    arrivals->known = end;
}

bool wb_arrivals_count_out_of_turn(wb_arrivals *arrivals, wb_tally *tally, uint64_t sequence)
{
    fill(arrivals, arrivals->next, false);
    const uint64_t bit = UINT64_C(1) << sequence % 64;
    if (sequence >= arrivals->next) {
        fill(arrivals, sequence, true);
        arrivals->next = sequence + 1;
    } else if (sequence >= arrivals->first && arrivals->next - sequence <= WB_REORDER_SPAN &&
               (*word_of(arrivals, sequence) & bit) != 0) {
        *word_of(arrivals, sequence) &= ~bit;
        tally->reordered++;
    } else {
        tally->duplicated++;
        return false;
    }
    tally->received++;
    return true;
}

bool wb_arrivals_take_other(wb_arrivals *arrivals, const wb_link *link, wb_message message)
{
    const uint64_t sequence = wb_message_sequence(message);
    if (wb_link_is_intact(link, message) && sequence <= arrivals->next + WIDEST_GAP) {
        return wb_arrivals_count(arrivals, link->tally, sequence);
    }
    const bool ours = sequence == arrivals->next;
    *(ours ? &link->tally->corrupt : &link->tally->stray) += 1;
    arrivals->next += ours;
    return false;
}
