/* The initiator's round: a warm-up, then the timed part, each framed by marks. */
#include "measure/ends.h"
#include "measure/phase.h"

/* The warm-up goes twice round a ring of four. A stream needs more messages than a ping does,
 * because filling and draining the pipe is part of its time. */
enum { LEAST_WARM_UP = 8, LEAST_PINGS = 12, LEAST_STREAMED = 32 };

#define USUAL_WARM_UP_NS (3 * WB_MS)

static wb_status run_loop(wb_link *link, const wb_spec *spec, const wb_phase *phase, bool paced)
{
    if (paced && spec->rate_hz > 0) {
        return wb_phase_paced(link, phase, spec->rate_hz, link->pattern == WB_PATTERN_RTT);
    }
    return link->pattern == WB_PATTERN_RTT ? wb_phase_ping(link, phase)
                                           : wb_phase_stream(link, phase);
}

/* A stream's sender is ahead of its receiver by what the network holds. */
static void allow_for_network(const wb_link *link, const wb_phase *phase, bool paced)
{
    wb_tally *tally = link->tally;
    tally->window = phase->window == UINT64_MAX ? 0 : phase->window;
    /* The last message's way there, and the count's way back, are no time of sending. */
    const int64_t least_ns = paced ? tally->pacing_ns : tally->elapsed_ns / 2;
    tally->elapsed_ns = WB_MAX(tally->elapsed_ns - link->network->shortest_round_trip_ns, least_ns);
    /* Its first half fills the queues, and so would always seem the faster. */
    if (!paced) {
        tally->halves[0] = (wb_half){0};
    }
}

static wb_status announce(wb_link *link, wb_phase *phase, bool timed)
{
    uint64_t unused;
    if (timed && link->tally->observer != NULL) {
        WB_TRY(wb_mark_ask(link, WB_MARK_OBSERVE, 0, &unused));
    }
    return wb_mark_ask(link, WB_MARK_START, phase->first, &phase->window);
}

static wb_status run_phase(wb_link *link, const wb_spec *spec, wb_phase *phase, bool paced,
                           bool timed)
{
    wb_tally *tally = link->tally;
    wb_tally_restart(tally);
    const wb_status status = announce(link, phase, timed);
    if (status == WB_AGAIN) {
        tally->sent = 1; /* the mark is all that was sent, and it is lost */
        return WB_OK;
    }
    WB_TRY(status);
    if (phase->window == 0 || link->traits.medium == WB_MEDIUM_NONE) {
        phase->window = UINT64_MAX;
    } else if (link->pattern == WB_PATTERN_RTT && spec->window == 0 &&
               link->traits.window_messages > 0) {
        /* The echoes wait in this end's buffer. */
        phase->window = WB_MIN(phase->window, link->traits.window_messages);
    }
    if (timed) {
        wb_tally_start_recording(tally);
    }
    const wb_cpu_meter meter = wb_cpu_meter_start();
    WB_TRY(run_loop(link, spec, phase, paced));
    wb_cpu_meter_read(meter, tally);
    if (link->network != NULL && link->pattern == WB_PATTERN_STREAM) {
        allow_for_network(link, phase, spec->rate_hz > 0 && paced);
    }
    return WB_OK;
}

/* Fewer, where a slow link would take over a second for them. */
static uint64_t least_of(const wb_link *link, uint64_t usual, uint64_t fewest)
{
    int64_t each_ns = wb_network_transit_ns(link->network, link->payload_bytes);
    if (link->network != NULL && link->pattern == WB_PATTERN_RTT) {
        each_ns = 2 * each_ns + link->network->round_trip_ns;
    }
    return wb_clamp((size_t)(WB_SECOND / WB_MAX(each_ns, 1)), fewest, usual);
}

wb_status wb_measure_initiate(wb_link *link, const wb_spec *spec, wb_budget budget)
{
    const bool echoed = link->pattern == WB_PATTERN_RTT;
    const int64_t opening_ns = wb_network_warm_up_ns(link->network);
    if (budget.warmup_ns == 0 && opening_ns > USUAL_WARM_UP_NS && !(echoed && spec->rate_hz == 0) &&
        (spec->rate_hz == 0 || (double)opening_ns * spec->rate_hz >= 1e9)) {
        budget.warmup_ns = opening_ns;
    }
    wb_phase phases[] = {wb_phase_warm_up(budget, least_of(link, LEAST_WARM_UP, 1)),
                         wb_phase_long_warm_up(budget),
                         wb_phase_of(budget, echoed ? least_of(link, LEAST_PINGS, 1)
                                                    : least_of(link, LEAST_STREAMED, 2))};
    wb_arrivals echoes = {0};
    uint64_t next = 0;
    for (size_t at = 0; at < WB_COUNT(phases); at++) {
        if (at == 1 && budget.warmup_ns == 0) {
            continue;
        }
        phases[at].first = next;
        phases[at].echoes = &echoes;
        phases[at].policy.timeout_ns = wb_link_limit_ns(link, WB_ANSWER_NS);
        phases[at].policy.stop = &link->watch->interrupted;
        /* The first is never paced, so that even a low rate starts with warm caches. */
        WB_TRY(run_phase(link, spec, &phases[at], at > 0, at + 1 == WB_COUNT(phases)));
        link->tally->interrupted = link->watch->interrupted != 0;
        if (!wb_tally_is_clean(link->tally)) {
            return WB_OK;
        }
        next += link->tally->sent;
    }
    return wb_mark_send(link, (wb_mark){.kind = WB_MARK_END});
}
