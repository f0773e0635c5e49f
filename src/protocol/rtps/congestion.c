#include "protocol/rtps/congestion.h"

/* What a busy host may add to a round trip. */
#define SCHEDULING_NS (2 * WB_MS)
/* A paced sender that wakes late may catch up by this much. */
#define CATCH_UP_NS WB_MS
/* After this long, the route may be another. */
#define LEAST_RTT_LIFE_NS (10 * WB_SECOND)
#define GROWTH 2.0
#define CAREFUL_GROWTH 1.25
#define MOST_WINDOW_BYTES (256.0 * WB_MIB)

enum {
    FIRST_WINDOW_DATAGRAMS = 64,
    FIRST_ROUNDS = 3,
    LEAST_WINDOW_DATAGRAMS = 24,
    PACED_BURST_DATAGRAMS = 2,
    /* A round of more round trips than this held an idle time or an outage. */
    LONGEST_ROUND_RTTS = 3,
    /* A queue has overflowed when a round loses one part in this many, and this many datagrams. */
    OVERFLOW_SHARE = 4,
    OVERFLOW_DATAGRAMS = 12,
    CAREFUL_ROUNDS = 64,
    ROUNDS_PER_CAREFUL_GROWTH = 4
};

void wb_rtps_congestion_init(wb_rtps_congestion *self, uint32_t datagram_bytes,
                             uint32_t fixed_window_bytes)
{
    *self = (wb_rtps_congestion){.datagram_bytes = datagram_bytes,
                                 .fixed_window_bytes = fixed_window_bytes,
                                 .window_bytes = fixed_window_bytes != 0
                                                     ? fixed_window_bytes
                                                     : FIRST_WINDOW_DATAGRAMS * datagram_bytes};
}

uint32_t wb_rtps_congestion_allowance(wb_rtps_congestion *self, int64_t now_ns, int64_t *due_ns)
{
    const uint32_t flying = self->sent_bytes - self->echoed.sent_bytes;
    if (flying >= self->window_bytes) {
        self->held_back = true;
        return 0;
    }
    if (self->pace == 0) {
        return self->window_bytes - flying;
    }
    if (now_ns < self->send_at_ns) {
        self->held_back = true;
        *due_ns = self->send_at_ns;
        return 0;
    }
    return PACED_BURST_DATAGRAMS * self->datagram_bytes;
}

void wb_rtps_congestion_sent(wb_rtps_congestion *self, uint32_t bytes, int64_t now_ns)
{
    self->sent_bytes += bytes;
    if (self->pace != 0) {
        self->send_at_ns =
            WB_MAX(self->send_at_ns, now_ns - CATCH_UP_NS) + (int64_t)(bytes / self->pace);
    }
}

wb_rtps_probe wb_rtps_congestion_probe(wb_rtps_congestion *self, int64_t now_ns)
{
    return (wb_rtps_probe){
        .number = ++self->probes, .sent_bytes = self->sent_bytes, .sent_ns = now_ns};
}

static void follow_rate(wb_rtps_congestion *self, double rate, bool overflowed)
{
    double best = 0;
    for (size_t at = 0; at < WB_RTPS_RATE_ROUNDS; at++) {
        best = WB_MAX(best, self->rates[at]);
    }
    if (self->held_back || rate > best) {
        self->rates[self->rounds++ % WB_RTPS_RATE_ROUNDS] = rate;
        best = WB_MAX(best, rate);
    }
    const uint32_t least_bytes =
        self->datagram_bytes *
        (self->rounds < FIRST_ROUNDS ? FIRST_WINDOW_DATAGRAMS : LEAST_WINDOW_DATAGRAMS);
    const double window = GROWTH * best * (double)(self->least_rtt_ns + SCHEDULING_NS);
    self->window_bytes = WB_MAX((uint32_t)WB_MIN(window, MOST_WINDOW_BYTES), least_bytes);

    if (overflowed) {
        self->careful_rounds = CAREFUL_ROUNDS;
    } else if (self->pace == 0) {
        return;
    }
    double growth = GROWTH;
    if (self->careful_rounds > 0) {
        growth = --self->careful_rounds % ROUNDS_PER_CAREFUL_GROWTH == 0 ? CAREFUL_GROWTH : 1;
    }
    const double slowest = (double)PACED_BURST_DATAGRAMS * self->datagram_bytes /
                           (double)(self->smooth_rtt_ns + SCHEDULING_NS);
    self->pace = growth * WB_MAX(best, slowest);
}

static void end_round(wb_rtps_congestion *self, int64_t rtt_ns, int64_t now_ns)
{
    const wb_rtps_probe *from = &self->round_echo;
    const int64_t span_ns = now_ns - self->round_ns;
    const uint32_t sent = self->echoed.sent_bytes - from->sent_bytes;
    const uint32_t received = WB_MIN(self->echoed.received_bytes - from->received_bytes, sent);
    if (self->fixed_window_bytes == 0 && sent > 0 &&
        span_ns <= LONGEST_ROUND_RTTS * WB_MAX(rtt_ns, self->smooth_rtt_ns)) {
        /* Echoes that bunch up must not pass for a faster path. */
        const int64_t longer_ns = WB_MAX(span_ns, self->echoed.sent_ns - from->sent_ns);
        const uint32_t lost = sent - received;
        follow_rate(self, received / (double)WB_MAX(longer_ns, 1),
                    lost >= sent / OVERFLOW_SHARE &&
                        lost >= OVERFLOW_DATAGRAMS * self->datagram_bytes);
    }
    self->round_echo = self->echoed;
    self->round_ns = now_ns;
    self->round_probes = self->probes;
    self->held_back = false;
}

void wb_rtps_congestion_echo(wb_rtps_congestion *self, const wb_rtps_probe *echo, int64_t now_ns)
{
    if (echo->number <= self->echoed.number || echo->number > self->probes ||
        echo->sent_ns > now_ns ||
        self->sent_bytes - echo->sent_bytes > self->sent_bytes - self->echoed.sent_bytes) {
        return;
    }
    const int64_t rtt_ns = now_ns - echo->sent_ns;
    const bool first = self->echoed.number == 0;
    /* With next to nothing on its way, the probe met none of our own queue. */
    const bool alone = self->sent_bytes - self->echoed.sent_bytes <= self->datagram_bytes;
    if (first || rtt_ns <= self->least_rtt_ns ||
        (alone && now_ns - self->least_rtt_at_ns > LEAST_RTT_LIFE_NS)) {
        self->least_rtt_ns = rtt_ns;
        self->least_rtt_at_ns = now_ns;
    }
    self->smooth_rtt_ns += first ? rtt_ns : (rtt_ns - self->smooth_rtt_ns) / 4;
    self->echoed = *echo;
    if (echo->number > self->round_probes) {
        end_round(self, rtt_ns, now_ns);
    }
}
