#include "controller/caveats.h"

#include "link/relay.h"
#include "stats/robust.h"

#include <string.h>

/* Two groups of rounds lie this far apart, and a single round twice as far from the rest. */
#define GROUP_GAP 2.0
#define HALVES_GAP 2.0
/* Two spinning ends use 200%. Well under that, the hypervisor or other work had their CPUs. */
#define CROWDED_PERCENT 150
/* A round trip below this is mostly the hosts' own time, and such a link holds next to nothing. */
#define DISTANT_NS (500 * WB_US)
#define LEAST_ROUND_TRIPS 10
#define FULL_WINDOW 0.75 /* credits come a quarter at a time */
#define CLOCK_SHARE 0.1

/* With fewer messages, a round's median is itself an accident. */
enum { LEAST_ROUNDS = 3, LEAST_MESSAGES = 8 };

static void warn_of_cpu(const wb_measurement *self, wb_point *point)
{
    const wb_cpu_wait *waits = self->cpu_wait;
    const wb_cpu_wait throttled = waits[waits[1].throttled_ns > waits[0].throttled_ns];
    const bool spins_alone =
        point->spec.wait == WB_WAIT_SPIN && self->cpu[WB_RESPONDER].span_ns > 0;
    if (wb_cpu_was_throttled(throttled)) {
        wb_warn(&point->warnings, "cpu_throttled",
                "a CPU quota stopped it for %s in %s of measuring, so the figures show the quota; "
                "raise or remove it",
                wb_format_ns((double)throttled.throttled_ns).text,
                wb_format_ns((double)throttled.span_ns).text);
    } else if (!self->shares_cpu &&
               (wb_cpu_was_contended(waits[0]) || wb_cpu_was_contended(waits[1]) ||
                (wb_point_is_ok(point) && spins_alone && point->cpu_percent < CROWDED_PERCENT))) {
        wb_warn(&point->warnings, "cpu_contended",
                "other work had its CPUs for over a quarter of the time, which spoils tails and "
                "throughput");
    }
}

static void warn_of_two_groups(wb_point *point)
{
    double costs[WB_MAX_ROUNDS];
    const size_t count = WB_MIN(point->round_count, WB_MAX_ROUNDS);
    if (count < LEAST_ROUNDS || point->sent < LEAST_MESSAGES * count) {
        return;
    }
    for (size_t at = 0; at < count; at++) {
        costs[at] = wb_round_cost(&point->rounds[at]).ns;
        if (costs[at] == 0) {
            return; /* nothing arrived, and the loss tells that */
        }
    }
    wb_estimate_median(costs, count, 0); /* sorts them */
    size_t split = 0;
    double widest = GROUP_GAP;
    for (size_t at = 1; at < count; at++) {
        const double gap = costs[at] / costs[at - 1] / (at == 1 || at == count - 1 ? 2 : 1);
        if (gap >= widest) {
            widest = gap;
            split = at;
        }
    }
    if (split > 0) {
        wb_warn(&point->warnings, "rounds_disagree",
                "its rounds fall in two groups: %zu at up to %s a message, and %zu from %s on",
                split, wb_format_ns(costs[split - 1]).text, count - split,
                wb_format_ns(costs[split]).text);
    }
}

static void warn_of_halves(const wb_measurement *self, wb_point *point)
{
    double ratios[WB_MAX_ROUNDS];
    memcpy(ratios, self->halves, self->halves_count * sizeof *ratios);
    const wb_estimate halves = wb_estimate_median(ratios, self->halves_count, 1);
    const double ratio = halves.median;
    /* Other work slows a half at random, so then every round must show it. */
    if ((wb_point_was_starved(point) ? halves.low : ratio) >= HALVES_GAP) {
        wb_warn(&point->warnings, "cold_start",
                "the first half of a round was %.3g times as slow as the second; use --warmup, or "
                "a longer --duration",
                ratio);
    } else if (ratio > 0 && ratio <= 1 / HALVES_GAP && !point->rate_shortfall &&
               !wb_point_was_starved(point)) {
        wb_warn(&point->warnings, "drift",
                "the second half of a round was %.3g times as slow as the first, so the figures "
                "depend on --duration",
                1 / ratio);
    }
}

static void warn_of_relay(wb_point *point)
{
    wb_link_spec link;
    wb_error error;
    if (point->link != NULL && wb_link_spec_parse(point->spec.link, &link, &error) == WB_OK &&
        point->link->lateness_p99_ns > wb_relay_tolerance_ns(&link)) {
        wb_warn(&point->warnings, "relay_late",
                "the link's relay was %s late with 1%% of the packets, which the tail includes",
                wb_format_ns(point->link->lateness_p99_ns).text);
    }
}

static void warn_of_network(const wb_measurement *self, wb_point *point)
{
    const wb_network *network = point->network;
    if (network == NULL || network->round_trip_ns < DISTANT_NS || !self->bench->counts_throughput) {
        return;
    }
    const double needed_ns = (double)wb_network_round_ns(network);
    if (point->spec.rate_hz == 0 &&
        point->round_ns < LEAST_ROUND_TRIPS * (double)network->round_trip_ns) {
        wb_warn(&point->warnings, "round_too_short",
                "its rounds last %s on a link with a round trip of %s, so the rate is that of "
                "filling the link; give each round %s with --duration",
                wb_format_ns(point->round_ns).text,
                wb_format_ns((double)network->round_trip_ns).text, wb_format_ns(needed_ns).text);
    }
    /* The second test holds even where the probe found too low a rate. */
    const double window = (double)self->window;
    const double in_flight =
        point->messages_per_sec * (double)network->shortest_round_trip_ns / 1e9;
    if (window > 0 && (point->spec.rate_hz == 0 || point->rate_shortfall) &&
        (window < wb_network_capacity(network, point->spec.payload_bytes) ||
         in_flight > FULL_WINDOW * window)) {
        wb_warn(&point->warnings, "window_limited",
                "at most %s messages were in flight, which is too few to fill this link; raise "
                "--window, or the receiver's buffer",
                wb_format_count(self->window).text);
    }
}

static void warn_of_clocks(wb_point *point)
{
    const double p50_ns = point->latency.percentile_ns[WB_P50];
    if (p50_ns > 0 && point->clock_error_ns > CLOCK_SHARE * p50_ns) {
        wb_warn(&point->warnings, "clock_uncertain",
                "the hosts' clocks may have added or taken away up to %s, beside a median of %s; "
                "the figures are right only as far as the link's two directions are alike",
                wb_format_ns(point->clock_error_ns).text, wb_format_ns(p50_ns).text);
    }
}

void wb_caveats_add(const wb_measurement *measurement, wb_point *point)
{
    warn_of_cpu(measurement, point);
    if (!wb_point_is_ok(point)) {
        return;
    }
    warn_of_relay(point);
    warn_of_two_groups(point);
    warn_of_halves(measurement, point);
    warn_of_network(measurement, point);
    warn_of_clocks(point);
    if (point->rate_shortfall) {
        wb_warn(&point->warnings, "rate_shortfall", "achieved %s of the requested %s Hz",
                wb_format_count((uint64_t)point->achieved_hz).text,
                wb_format_count((uint64_t)point->spec.rate_hz).text);
    }
    if (point->floor_shortfall) {
        wb_warn(&point->warnings, "floor_shortfall",
                "its floor fell behind this rate, so the floor's latency is that of a queue");
    }
    if (point->floor_beaten) {
        wb_warn(&point->warnings, "floor_beaten",
                "it is faster than its floor, as a transport that sends many messages at once can "
                "be, so no ratio to the floor is given");
    }
}
