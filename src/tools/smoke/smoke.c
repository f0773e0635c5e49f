#include "tools/smoke/smoke.h"

#include "base/payload.h"
#include "measure/arrivals.h"
#include "transport/pulse/channel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#define NAP_NS (50 * WB_MS)
/* The receiver gives up after this long without a Pulse. */
#define SILENCE_NS (5 * WB_SECOND)

enum { ENVELOPE_BYTES = 64, WARM_UP_BURST = 1000, MOST_CPUS = 8192 };

typedef enum stage { STAGE_STARTING, STAGE_LISTENING, STAGE_SENT, STAGE_GIVEN_UP } stage;

typedef struct burst {
    const wb_smoke_config *config;
    const wb_topology *topology;
    uint64_t count;
    int64_t silence_ns;
    wb_smoke_result *result;
    wb_histogram *latency;
    wb_cpu_wait *cpu;
    uint8_t *envelope;
    wb_pulse_channel *ends[2]; /* by wb_role */
    _Atomic stage stage;       /* only tells a thread how to wait; the join orders the results */
    wb_status receiver_status;
    wb_error receiver_error;
} burst;

/* The receiver's counts, kept on its own stack so that the threads share no written line. */
typedef struct receiver_counts {
    wb_tally tally;
    int64_t first_read_ns;
    int64_t last_decode_ns;
    wb_arrivals arrivals;
} receiver_counts;

static inline void take(const burst *self, const wb_pulse_frame *frame, receiver_counts *seen)
{
    if (WB_UNLIKELY(frame->sequence >= self->count || frame->envelope_bytes != ENVELOPE_BYTES ||
                    memcmp(frame->envelope, self->envelope, ENVELOPE_BYTES) != 0)) {
        seen->tally.stray++;
    } else if (wb_arrivals_count(&seen->arrivals, &seen->tally, frame->sequence)) {
        seen->last_decode_ns = wb_now_ns();
        wb_histogram_record(self->latency, seen->last_decode_ns - frame->sent_ns);
    }
}

/* After an empty read. Says whether to read again. */
static bool keep_waiting(const burst *self, int fd, int64_t heard_ns)
{
    const stage now_at = atomic_load(&self->stage);
    if (now_at == STAGE_GIVEN_UP || *self->config->stop != 0) {
        return false;
    }
    if (now_at == STAGE_SENT && wb_now_ns() - heard_ns >= self->silence_ns) {
        return false;
    }
    if (now_at == STAGE_SENT || self->config->placement.overlaps) {
        wb_socket_wait(fd, POLLIN, NAP_NS);
    }
    return true;
}

static WB_TIMED_LOOP wb_status receive_all(burst *self, receiver_counts *seen)
{
    wb_pulse_channel *channel = self->ends[WB_RESPONDER];
    const int fd = wb_datagram_fd(wb_pulse_channel_carrier(channel));
    const int64_t start_ns = wb_now_ns();
    atomic_store(&self->stage, STAGE_LISTENING);
    while (seen->tally.received < self->count) {
        if (WB_UNLIKELY(seen->tally.received == 0)) {
            seen->first_read_ns = wb_now_ns();
        }
        wb_pulse_frame frame;
        const wb_status status = wb_pulse_channel_receive(channel, &frame, 0);
        if (status == WB_OK) {
            take(self, &frame, seen);
        } else if (status != WB_AGAIN) {
            return status;
        } else if (!keep_waiting(self, fd, WB_MAX(seen->last_decode_ns, start_ns))) {
            break;
        }
    }
    return WB_OK;
}

/* wb_cpu_wait excuses a wait for as long as the process's other threads ran. Here the other thread
 * has a CPU of its own and spins, so that would excuse every wait. */
static int64_t other_thread_ns(void)
{
    return wb_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - wb_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static wb_cpu_wait start_wait(void)
{
    wb_cpu_wait start = wb_cpu_wait_start();
    start.queued_ns += other_thread_ns();
    return start;
}

static wb_cpu_wait wait_since(wb_cpu_wait start)
{
    start.queued_ns -= other_thread_ns();
    return wb_cpu_wait_since(start);
}

static void *run_receiver(void *argument)
{
    burst *self = argument;
    receiver_counts seen = {0};
    wb_status status = wb_placement_apply(self->topology, &self->config->placement, WB_RESPONDER,
                                          &self->receiver_error);
    if (status == WB_OK) {
        const wb_cpu_wait before = start_wait();
        status = receive_all(self, &seen);
        self->cpu[WB_RESPONDER] = wait_since(before);
    }
    if (status != WB_OK) {
        atomic_store(&self->stage, STAGE_GIVEN_UP);
    }
    self->receiver_status = status;
    self->result->received = seen.tally.received;
    self->result->rejected = seen.tally.stray + seen.tally.duplicated;
    self->result->receive_elapsed_ns = WB_MAX(seen.last_decode_ns - seen.first_read_ns, 0);
    return NULL;
}

static bool keep_sending(const burst *self)
{
    return *self->config->stop == 0 &&
           atomic_load_explicit(&self->stage, memory_order_relaxed) != STAGE_GIVEN_UP;
}

static WB_TIMED_LOOP wb_status send_all(burst *self)
{
    wb_pulse_channel *channel = self->ends[WB_INITIATOR];
    uint64_t sent = 0;
    wb_status status = WB_OK;
    const int64_t start_ns = wb_now_ns();
    while (sent < self->count && status <= WB_AGAIN && keep_sending(self)) {
        status = wb_pulse_channel_send(channel, self->envelope, ENVELOPE_BYTES);
        sent += status == WB_OK;
    }
    if (status <= WB_AGAIN) {
        do {
            status = wb_pulse_channel_flush(channel);
        } while (status == WB_AGAIN && keep_sending(self));
    }
    self->result->send_elapsed_ns = wb_now_ns() - start_ns;
    self->result->sent = sent;
    return status == WB_AGAIN ? WB_OK : status;
}

static wb_status run_threads(burst *self, wb_error *error)
{
    /* Bound first, or the receiver could start on the very CPU that the sender then leaves. */
    WB_TRY(wb_placement_apply(self->topology, &self->config->placement, WB_INITIATOR, error));
    pthread_t receiver;
    errno = pthread_create(&receiver, NULL, run_receiver, self);
    if (errno != 0) {
        return wb_fail_errno(error, WB_FAILED, "cannot start the receiving thread");
    }
    const wb_cpu_wait before = start_wait();
    while (atomic_load(&self->stage) == STAGE_STARTING) {
        wb_sleep_ns(50 * WB_US);
    }
    const wb_status status = send_all(self);
    atomic_store(&self->stage, status == WB_OK ? STAGE_SENT : STAGE_GIVEN_UP);
    self->cpu[WB_INITIATOR] = wait_since(before);
    pthread_join(receiver, NULL);
    if (self->receiver_status != WB_OK) {
        *error = self->receiver_error;
        return self->receiver_status;
    }
    return status;
}

static wb_status open_ends(burst *self, wb_error *error)
{
    const wb_smoke_config *config = self->config;
    wb_datagram_config wanted = {.max_bytes = ENVELOPE_BYTES,
                                 .buffer_bytes = config->buffer_bytes,
                                 .batch = config->batch,
                                 .offload = config->offload,
                                 .sleeps_for_room = config->placement.overlaps,
                                 .error = error};
    WB_TRY(wb_address_resolve("127.0.0.1", 0, AF_INET, &wanted.local, error));
    char sender[WB_ADDRESS_MAX];
    char receiver[WB_ADDRESS_MAX];
    WB_TRY(wb_pulse_channel_open(&wanted, config->backpressure, &self->ends[WB_INITIATOR], sender));
    wanted.error = &self->receiver_error;
    wb_status status =
        wb_pulse_channel_open(&wanted, config->backpressure, &self->ends[WB_RESPONDER], receiver);
    if (status == WB_OK) {
        status = wb_pulse_channel_connect(self->ends[WB_RESPONDER], sender);
    }
    if (status != WB_OK) {
        *error = self->receiver_error;
        return status;
    }
    return wb_pulse_channel_connect(self->ends[WB_INITIATOR], receiver);
}

static void read_results(const burst *self, wb_smoke_result *result)
{
    const wb_datagram *carrier = wb_pulse_channel_carrier(self->ends[WB_RESPONDER]);
    result->kernel_drops = wb_socket_drops(wb_datagram_fd(carrier));
    result->receive_buffer_bytes = wb_socket_buffer_bytes(wb_datagram_fd(carrier), SO_RCVBUF);
    result->offload = wb_datagram_offload_name(carrier);
    result->rejected += wb_pulse_channel_rejected(self->ends[WB_INITIATOR]) +
                        wb_pulse_channel_rejected(self->ends[WB_RESPONDER]);
    result->per_second = result->receive_elapsed_ns > 0
                             ? (double)result->received * 1e9 / (double)result->receive_elapsed_ns
                             : 0;
    if (self->config->placement.overlaps) {
        /* They wait for each other. */
        self->cpu[WB_INITIATOR].queued_ns = self->cpu[WB_RESPONDER].queued_ns = 0;
    }
}

/* Each burst has sockets of its own, so nothing is left over from the one before. */
static wb_status run_burst(const burst *shared, uint64_t count, int64_t silence_ns, wb_error *error)
{
    burst self = *shared;
    self.count = count;
    self.silence_ns = silence_ns;
    wb_histogram_clear(self.latency);
    wb_status status = open_ends(&self, error);
    if (status == WB_OK) {
        status = run_threads(&self, error);
        read_results(&self, self.result);
    }
    wb_pulse_channel_close(self.ends[WB_INITIATOR]);
    wb_pulse_channel_close(self.ends[WB_RESPONDER]);
    return status;
}

static wb_status warm_up_and_measure(const burst *shared, wb_error *error)
{
    const wb_smoke_config *config = shared->config;
    const int64_t warm_ns = wb_now_ns() + config->warmup_ns;
    while (wb_now_ns() < warm_ns && *config->stop == 0) {
        WB_TRY(run_burst(shared, WARM_UP_BURST, NAP_NS, error));
    }
    return run_burst(shared, config->count, SILENCE_NS, error);
}

static void summarise(wb_pool *pool, const burst *self, wb_smoke_result *result)
{
    const wb_smoke_config *config = self->config;
    static const size_t given[] = {WB_P50, WB_P99, WB_P999};
    for (size_t at = 0; at < WB_COUNT(given); at++) {
        const wb_percentile *percentile = &wb_percentiles[given[at]];
        result->latency.percentile_ns[given[at]] =
            (double)wb_histogram_percentile(self->latency, percentile->percent);
        if (!wb_percentile_supported(result->received, percentile->percent)) {
            wb_texts_add(pool, &result->latency.unsupported, percentile->key);
        }
    }
    result->valid = result->received == config->count;
    result->cpus = wb_pool_text(pool, "%s,%s", config->placement.cpus[WB_INITIATOR],
                                config->placement.cpus[WB_RESPONDER]);
    result->cpu_throttled_ns = self->cpu[WB_INITIATOR].throttled_ns;
}

wb_status wb_smoke_run(wb_pool *pool, wb_smoke_config *config, const wb_placement_request *cpus,
                       wb_smoke_result *result, wb_cpu_wait cpu[2], wb_error *error)
{
    *result = (wb_smoke_result){.payload_bytes = ENVELOPE_BYTES,
                                .requested_buffer_bytes = config->buffer_bytes,
                                .batch = config->batch,
                                .backpressure = config->backpressure,
                                .warmup_ns = config->warmup_ns};
    wb_topology *topology;
    WB_TRY(wb_topology_load(&topology, error));
    const burst shared = {.config = config,
                          .topology = topology,
                          .result = result,
                          .latency = wb_histogram_new(),
                          .cpu = cpu,
                          .envelope = wb_payload_new(ENVELOPE_BYTES)};
    wb_status status = shared.envelope != NULL && shared.latency != NULL
                           ? wb_placement_choose(topology, cpus, &config->placement, error)
                           : wb_fail_memory(error);
    if (status == WB_OK) {
        /* This thread is the sender. If it stayed bound, the host would seem to have one CPU. */
        cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE] = {0};
        sched_getaffinity(0, sizeof allowed, allowed);
        status = warm_up_and_measure(&shared, error);
        sched_setaffinity(0, sizeof allowed, allowed);
        summarise(pool, &shared, result);
    }
    free(shared.envelope);
    free(shared.latency);
    wb_topology_free(topology);
    return status;
}
