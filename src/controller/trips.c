#include "controller/trips.h"

#include "model/trip.h"

#include <stdlib.h>
#include <string.h>

typedef struct trip_list {
    wb_trip_parts *items;
    size_t count;
} trip_list;

struct wb_trip_rounds {
    trip_list median; /* one for each round, as is the next */
    trip_list slowest;
    uint64_t trips;
};

static wb_trip_share share_at(const wb_node_report *report, size_t at)
{
    wb_trip_share share;
    memcpy(&share, report->trips + at * WB_TRIP_SHARE_VALUES, sizeof share);
    return share;
}

static wb_trip_parts join(wb_trip_share near, wb_trip_share far)
{
    wb_trip_parts trip = {.trip_ns = (double)near.trip_ns + (double)far.trip_ns,
                          .sender_ns = (double)near.sending_ns + (double)far.sending_ns,
                          .card_ns = (double)near.card_ns + (double)far.card_ns,
                          .receiver_ns = (double)near.receiving_ns + (double)far.receiving_ns};
    /* One way, the error of two clocks can make it seem to have come before it left. */
    trip.trip_ns = WB_MAX(trip.trip_ns, trip.sender_ns + trip.receiver_ns);
    trip.wire_ns = trip.trip_ns - trip.sender_ns - trip.receiver_ns;
    /* It went out through one card and came back through another, whose clocks differ. */
    if (trip.card_ns > trip.wire_ns) {
        trip.card_ns = 0;
    }
    trip.wire_ns -= trip.card_ns;
    return trip;
}

static trip_list join_all(wb_pool *pool, const wb_reports *reports)
{
    trip_list trips = {0};
    const size_t far_count = reports->responder->trip_value_count / WB_TRIP_SHARE_VALUES;
    const size_t near_count = reports->initiator->trip_value_count / WB_TRIP_SHARE_VALUES;
    for (size_t near_at = 0, far_at = 0; near_at < near_count && far_at < far_count;) {
        const wb_trip_share near = share_at(reports->initiator, near_at);
        const wb_trip_share far = share_at(reports->responder, far_at);
        if (near.sequence == far.sequence) {
            *WB_APPEND(pool, trips.items, trips.count) = join(near, far);
        }
        near_at += near.sequence <= far.sequence;
        far_at += far.sequence <= near.sequence;
    }
    return trips;
}

/* "Wire" means less with a card's stamps than without, so only the more common kind is kept. */
static void keep_one_kind(trip_list *trips)
{
    size_t with_card = 0;
    for (size_t at = 0; at < trips->count; at++) {
        with_card += trips->items[at].card_ns > 0;
    }
    size_t kept = 0;
    for (size_t at = 0; at < trips->count; at++) {
        wb_trip_parts trip = trips->items[at];
        if (2 * with_card <= trips->count) {
            trip.wire_ns += trip.card_ns;
            trip.card_ns = 0;
        } else if (trip.card_ns == 0) {
            continue;
        }
        trips->items[kept++] = trip;
    }
    trips->count = kept;
}

static int by_time(const void *one, const void *other)
{
    const double difference =
        ((const wb_trip_parts *)one)->trip_ns - ((const wb_trip_parts *)other)->trip_ns;
    return (difference > 0) - (difference < 0);
}

static void sort(trip_list *trips)
{
    keep_one_kind(trips);
    qsort(trips->items, trips->count, sizeof *trips->items, by_time);
}

static wb_trip_parts mean_of(const wb_trip_parts *first, size_t count)
{
    wb_trip_parts mean = {0};
    for (const wb_trip_parts *trip = first; trip < first + count; trip++) {
        mean.sender_ns += trip->sender_ns / (double)count;
        mean.card_ns += trip->card_ns / (double)count;
        mean.wire_ns += trip->wire_ns / (double)count;
        mean.receiver_ns += trip->receiver_ns / (double)count;
    }
    mean.trip_ns = mean.sender_ns + mean.card_ns + mean.wire_ns + mean.receiver_ns;
    return mean;
}

/* Of the sorted trips that are left when `outer` are taken from each end. */
static wb_trip_parts middle_of(trip_list trips, size_t outer)
{
    return mean_of(trips.items + outer, trips.count - 2 * outer);
}

void wb_trips_add_round(wb_pool *pool, wb_trip_rounds **rounds, const wb_reports *reports)
{
    if (reports->responder == NULL || reports->responder->trip_value_count == 0) {
        return;
    }
    wb_pool *scratch = wb_pool_new();
    trip_list trips = join_all(scratch, reports);
    if (trips.count > 0) {
        sort(&trips);
        wb_trip_rounds *self = *rounds =
            *rounds != NULL ? *rounds : wb_pool_alloc(pool, 1, sizeof *self);
        const size_t slowest = (trips.count + 99) / 100;
        *WB_APPEND(pool, self->median.items, self->median.count) =
            middle_of(trips, trips.count * 45 / 100);
        *WB_APPEND(pool, self->slowest.items, self->slowest.count) =
            mean_of(trips.items + trips.count - slowest, slowest);
        self->trips += trips.count;
    }
    wb_pool_free(scratch);
}

static void add_median_round(wb_pool *pool, trip_list rounds, const char *name, uint64_t trips,
                             wb_point *point)
{
    rounds.items = memcpy(wb_pool_alloc(pool, rounds.count, sizeof *rounds.items), rounds.items,
                          rounds.count * sizeof *rounds.items);
    sort(&rounds);
    wb_trip_parts parts = middle_of(rounds, (rounds.count - 1) / 2);
    parts.trips = name;
    parts.n = trips;
    *WB_APPEND(pool, point->trip_parts, point->trip_part_count) = parts;
}

/* Messages that queue up are sent together and get no stamps, so the stamped ones can be the fast
 * ones. */
static void warn_if_untypical(wb_point *point)
{
    const double split_ns = point->trip_parts->trip_ns;
    const double p50_ns = point->latency.percentile_ns[WB_P50];
    if (p50_ns > 2 * split_ns) {
        wb_warn(&point->warnings, "untypical_trips",
                "the stamped trips took %s and the median trip %s, so their parts do not explain "
                "it; messages that travel together get no stamps, so lower the rate",
                wb_format_ns(split_ns).text, wb_format_ns(p50_ns).text);
    }
}

void wb_trips_summarise(const wb_trip_rounds *rounds, wb_pool *pool, wb_point *point)
{
    if (rounds != NULL) {
        add_median_round(pool, rounds->median, "median", rounds->trips, point);
        add_median_round(pool, rounds->slowest, "slowest", rounds->trips, point);
        warn_if_untypical(point);
    } else if (wb_fields_find(&point->found, "timestamps") != NULL ||
               wb_fields_find(&point->found, "peer_timestamps") != NULL) {
        wb_warn(&point->warnings, "ignored",
                "timestamps=kernel split no trip, because none was stamped at both ends; "
                "`ethtool -T` shows whether a driver stamps what it sends");
    }
}
