#include "measure/roundtrip/flight.h"

#include "base/memory.h"

#include <stdlib.h>

enum { ANSWERED = 0, GIVEN_UP = -1 };

/* Even with one ping in flight, this many are remembered, to tell late replies from strays. */
enum { FEWEST_REMEMBERED = 1024 };

bool wb_flight_init(wb_flight *flight, uint64_t most)
{
    size_t capacity = FEWEST_REMEMBERED;
    while (capacity < most && capacity < WB_FLIGHT_MAX) {
        capacity *= 2;
    }
    *flight = (wb_flight){.sent_ns = wb_alloc_resident(capacity * sizeof *flight->sent_ns),
                          .mask = capacity - 1};
    return flight->sent_ns != NULL;
}

void wb_flight_free(wb_flight *flight)
{
    free(flight->sent_ns);
}

static int64_t *entry_of(const wb_flight *flight, uint64_t sequence)
{
    return &flight->sent_ns[sequence & flight->mask];
}

static void pass_answered(wb_flight *flight)
{
    while (!wb_flight_is_empty(flight) && *entry_of(flight, flight->oldest) == ANSWERED) {
        flight->oldest++;
    }
}

static void give_up_oldest(wb_flight *flight)
{
    *entry_of(flight, flight->oldest++) = GIVEN_UP;
    flight->lost++;
    pass_answered(flight);
}

void wb_flight_launch(wb_flight *flight, int64_t now_ns)
{
    if (flight->next - flight->oldest > flight->mask) {
        give_up_oldest(flight);
    }
    *entry_of(flight, flight->next++) = now_ns;
}

wb_reply wb_flight_land(wb_flight *flight, uint64_t sequence, int64_t sent_ns)
{
    if (sequence >= flight->next || flight->next - sequence > flight->mask + 1) {
        return WB_REPLY_STRAY;
    }
    int64_t *entry = entry_of(flight, sequence);
    if (*entry == ANSWERED || *entry == GIVEN_UP) {
        return *entry == ANSWERED ? WB_REPLY_DUPLICATED : WB_REPLY_LATE;
    }
    if (*entry != sent_ns) {
        return WB_REPLY_CORRUPT;
    }
    *entry = ANSWERED;
    pass_answered(flight);
    if (sequence < flight->newest_answered) {
        return WB_REPLY_REORDERED;
    }
    flight->newest_answered = sequence;
    return WB_REPLY_FIRST;
}

void wb_flight_expire(wb_flight *flight, int64_t cutoff_ns)
{
    while (!wb_flight_is_empty(flight) && *entry_of(flight, flight->oldest) <= cutoff_ns) {
        give_up_oldest(flight);
    }
}
