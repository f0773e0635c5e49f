/* What the initiator of a probe measures: the round trip and the clocks, the MTU, and the rates. */
#include "measure/probe/wire.h"
#include "stats/robust.h"

#include <unistd.h>

#define EXCHANGES_NS (5 * WB_MS)
#define SURE_EXCHANGES_NS (50 * WB_MS)
#define GIVE_UP_NS (4 * WB_SECOND)
/* A train is long enough when its later half takes this long to arrive. */
#define TRAIN_NS (30 * WB_MS)

enum {
    LEAST_EXCHANGES = 4,
    SURE_EXCHANGES = 32,
    MOST_EXCHANGES = 200,
    FIRST_TRAIN = 8,
    SIZE_TRIES = 6
};

typedef struct survey {
    wb_probe *probe;
    const wb_probe_line *line;
    int64_t timeout_ns; /* for the answer to a short question */
    int64_t asked_ns;
} survey;

/* WB_AGAIN when no answer comes in time. Else it is the probe's `answer`. */
static wb_status ask_once(survey *self, wb_probe_packet question, int64_t timeout_ns)
{
    wb_probe *probe = self->probe;
    question.number = ++probe->asked;
    self->asked_ns = wb_now_ns();
    wb_probe_send(probe, self->line, question);
    while (probe->answer.number != question.number) {
        const int64_t left_ns = self->asked_ns + timeout_ns - wb_now_ns();
        WB_TRY(wb_probe_listen(probe, WB_MAX(left_ns, 0)));
        if (left_ns <= 0 && probe->answer.number != question.number) {
            return WB_AGAIN;
        }
    }
    return WB_OK;
}

/* Asks again and again, for as long as anything arrives. */
static wb_status ask(survey *self, wb_probe_packet question)
{
    const int64_t give_up_at = wb_now_ns() + GIVE_UP_NS + 8 * self->timeout_ns;
    for (int64_t timeout_ns = self->timeout_ns; wb_now_ns() < give_up_at;
         timeout_ns += timeout_ns / 2) {
        const wb_status status = ask_once(self, question, timeout_ns);
        if (status != WB_AGAIN) {
            return status;
        }
    }
    return wb_fail(&self->probe->context->error, WB_FAILED, "the far host stopped answering");
}

/* A busy host can hold up the first few, and those must not pass for the link's round trip. */
static bool wants_exchange(size_t count, int64_t elapsed_ns)
{
    return count < LEAST_EXCHANGES || (count < SURE_EXCHANGES && elapsed_ns < SURE_EXCHANGES_NS) ||
           (count < MOST_EXCHANGES && elapsed_ns < EXCHANGES_NS);
}

static wb_status exchange_times(survey *self, wb_network *network, wb_clock_reading *clock)
{
    const wb_probe *probe = self->probe;
    double trips[MOST_EXCHANGES];
    size_t count = 0;
    for (const int64_t start = wb_now_ns(); wants_exchange(count, wb_now_ns() - start);) {
        WB_TRY(ask(self, (wb_probe_packet){.kind = WB_PROBE_TIME}));
        wb_clock_reading_add(clock, self->asked_ns, (int64_t)probe->answer.value,
                             probe->answered_ns);
        trips[count++] = (double)(probe->answered_ns - self->asked_ns);
    }
    network->round_trip_ns = (int64_t)wb_estimate_median(trips, count, 0).median;
    network->shortest_round_trip_ns = (int64_t)trips[0];
    self->timeout_ns = 2 * network->round_trip_ns + 20 * WB_MS;
    return WB_OK;
}

/* The time that one packet takes at the narrowest place, or 0. */
static wb_status time_train(survey *self, bool out, size_t wagons, int64_t *gap_ns)
{
    wb_probe *probe = self->probe;
    const uint64_t train = ++probe->asked;
    if (out) {
        wb_probe_send_train(probe, self->line, train, wagons);
    } else {
        wb_probe_send(probe, self->line, (wb_probe_packet){WB_PROBE_TRAIN, 0, train, wagons});
    }
    WB_TRY(ask(self, (wb_probe_packet){.kind = WB_PROBE_GAP, .value = train}));
    *gap_ns = out ? (int64_t)probe->answer.value : wb_probe_gap_ns(probe, train);
    return WB_OK;
}

static wb_status measure_rate(survey *self, bool out, uint64_t *bits_per_sec)
{
    enum { FRAME_BYTES = WB_PROBE_TRAIN_BYTES + 42 };
    for (size_t wagons = FIRST_TRAIN; wagons <= WB_PROBE_TRAIN_MAX;) {
        int64_t gap_ns;
        WB_TRY(time_train(self, out, wagons, &gap_ns));
        if (gap_ns > 0) {
            *bits_per_sec = (uint64_t)(FRAME_BYTES * 8 * WB_SECOND / gap_ns);
        }
        const int64_t half_ns = gap_ns * (int64_t)wagons / 2;
        if (half_ns >= TRAIN_NS) {
            break;
        }
        wagons *= half_ns < TRAIN_NS / 4 && wagons < WB_PROBE_TRAIN_MAX / 2 ? 4 : 2;
    }
    return WB_OK;
}

/* The MTU towards the peer, as far as the kernel knows. */
static uint32_t known_mtu(const survey *self, size_t header_bytes)
{
    const wb_address *peer = &self->line->peer;
    const int fd = socket(peer->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const size_t bytes = fd >= 0 && connect(fd, &peer->any, peer->length) == 0
                             ? wb_socket_unfragmented_bytes(fd, peer->any.sa_family)
                             : 0;
    if (fd >= 0) {
        close(fd);
    }
    return bytes > 0 ? (uint32_t)(bytes + header_bytes) : 0;
}

/* WB_AGAIN when such a datagram does not get there and back. The first tries may go to teach each
 * kernel the path's MTU, so that no measured message has to. */
static wb_status try_size(survey *self, const wb_network *network, size_t bytes)
{
    const wb_probe_packet question = {.kind = WB_PROBE_TIME, .bytes = (uint32_t)bytes};
    wb_status status = WB_AGAIN;
    for (int try = 0; try < SIZE_TRIES && status == WB_AGAIN; try++) {
        status =
            ask_once(self, question, self->timeout_ns + 3 * wb_network_transit_ns(network, bytes));
    }
    return status;
}

static wb_status measure_mtu(survey *self, wb_network *network)
{
    static const uint32_t usual[] = {9000, 1500, 1492, 1480, 1460, 1450, 1420, 1400, 1380, 1280};
    const size_t header_bytes = self->line->peer.any.sa_family == AF_INET6 ? 48 : 28;
    const uint32_t own = network->mtu_bytes = known_mtu(self, header_bytes);
    if (self->line->stream || own == 0 || own > WB_PROBE_PACKET_MAX) {
        return WB_OK;
    }
    wb_status status = try_size(self, network, own - header_bytes);
    network->mtu_bytes = known_mtu(self, header_bytes);
    const bool announced = network->mtu_bytes < own;
    if (status == WB_OK || announced) {
        status = status == WB_OK ? try_size(self, network, own) : status;
        network->drops_fragments = status == WB_AGAIN;
    }
    for (size_t at = 0; at < WB_COUNT(usual) && status == WB_AGAIN && !network->drops_fragments;
         at++) {
        if (usual[at] < own &&
            (status = try_size(self, network, usual[at] - header_bytes)) == WB_OK) {
            network->mtu_bytes = usual[at];
            network->mtu_unannounced = true;
        }
    }
    return status == WB_AGAIN ? WB_OK : status;
}

wb_status wb_probe_survey(wb_probe *probe, const wb_probe_line *line, int64_t trip_ns,
                          wb_network *network, wb_clock_reading *clock)
{
    survey self = {.probe = probe, .line = line, .timeout_ns = 2 * trip_ns + 20 * WB_MS};
    WB_TRY(exchange_times(&self, network, clock));
    if (probe->context->job.probe != WB_PROBE_LINK) {
        return WB_OK;
    }
    WB_TRY(measure_rate(&self, true, &network->bits_per_sec));
    WB_TRY(measure_rate(&self, false, &network->return_bits_per_sec));
    return measure_mtu(&self, network);
}
