/* Sorts what arrives by its sequence number, so that each message counts once and nothing else
 * counts at all. */
#ifndef WB_MEASURE_ARRIVALS_H
#define WB_MEASURE_ARRIVALS_H

#include "measure/link.h"

/* A message that is later than this many others counts as duplicated, and so as lost. */
enum { WB_REORDER_SPAN = 1 << 20 };

/* All zeros expects number 0. */
typedef struct wb_arrivals {
    uint64_t first;
    uint64_t next;                          /* one past the highest sequence number so far */
    uint64_t known;                         /* the bits are up to date below this number */
    uint64_t missing[WB_REORDER_SPAN / 64]; /* a bit for each number that was passed over */
} wb_arrivals;

/* Expects `first` next. */
static inline void wb_arrivals_start(wb_arrivals *arrivals, uint64_t first)
{
    arrivals->first = arrivals->next = arrivals->known = first;
}

bool wb_arrivals_count_out_of_turn(wb_arrivals *arrivals, wb_tally *tally, uint64_t sequence);

/* Counts a sound message: as received, also when it was overtaken, or else as duplicated. Says
 * whether it was received, and so is a sample. */
static WB_ALWAYS_INLINE bool wb_arrivals_count(wb_arrivals *arrivals, wb_tally *tally,
                                               uint64_t sequence)
{
    if (WB_UNLIKELY(sequence != arrivals->next)) {
        return wb_arrivals_count_out_of_turn(arrivals, tally, sequence);
    }
    arrivals->next++;
    tally->received++;
    return true;
}

/* Whether this is the next message, whole and intact. If so, it is counted. */
static WB_ALWAYS_INLINE bool wb_arrivals_take_next(wb_arrivals *arrivals, const wb_link *link,
                                                   wb_message message)
{
    return WB_LIKELY(wb_link_is_intact(link, message) &&
                     wb_payload_sequence(message.bytes) == arrivals->next) &&
           wb_arrivals_count(arrivals, link->tally, arrivals->next);
}

/* Counts a message that is neither the next nor a mark: as received after a gap, or as reordered,
 * duplicated, corrupt or stray. The first two are samples like any other, and give true. */
bool wb_arrivals_take_other(wb_arrivals *arrivals, const wb_link *link, wb_message message);

#endif
