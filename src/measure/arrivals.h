/* Sorts what arrives by its sequence number, so that each message counts once and nothing else
 * counts at all. */
#ifndef WB_MEASURE_ARRIVALS_H
#define WB_MEASURE_ARRIVALS_H

#include "measure/link.h"

/* A message that is later than this many others counts as duplicated, and so as lost. */
enum { WB_REORDER_SPAN = 1 << 20 };

/* Starts as all zeros. */
typedef struct wb_arrivals {
    uint64_t next;                          /* one past the highest sequence number so far */
    bool has_gaps;                          /* whether `missing` has been written to */
    uint64_t missing[WB_REORDER_SPAN / 64]; /* a bit for each number that was passed over */
} wb_arrivals;

/* Expects `first` next. */
void wb_arrivals_start(wb_arrivals *arrivals, uint64_t first);

/* Whether this is the next message, whole and intact. If so, it is counted. */
static WB_ALWAYS_INLINE bool wb_arrivals_take_next(wb_arrivals *arrivals, const wb_link *link,
                                                   wb_message message)
{
    if (WB_UNLIKELY(!wb_link_is_intact(link, message) ||
                    wb_payload_sequence(message.bytes) != arrivals->next)) {
        return false;
    }
    arrivals->next++;
    link->tally->received++;
    return true;
}

/* Counts a message that is neither the next nor a mark: as received after a gap, or as reordered,
 * duplicated, corrupt or stray. The first two are samples like any other, and give true. */
bool wb_arrivals_take_other(wb_arrivals *arrivals, const wb_link *link, wb_message message);

#endif
