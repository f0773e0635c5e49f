#include "transport/contract/checks.h"

#include "base/clock.h"
#include "base/payload.h"
#include "base/units.h"
#include "transport/contract/suite.h"

#include <sys/resource.h>

#define STALL_NS (200 * WB_MS)

enum { ECHOES = 20, BATCH = 16 };

static bool initiates(const wb_end *end)
{
    return end->config.role == WB_INITIATOR;
}

/* Lengths from the smallest to the largest, in no order. */
static size_t mixed_length(const wb_end *end, uint64_t number)
{
    const size_t choices = end->config.max_payload_bytes - WB_MIN_PAYLOAD_BYTES + 1;
    return end->config.max_payload_bytes - (size_t)(number * 7919 % choices);
}

static wb_status send_now(wb_end *end, uint64_t number, size_t length)
{
    WB_TRY(wb_end_send(end, number, length));
    return wb_end_flush(end);
}

/* The answer differs from the question, so an end that hears itself cannot pass. */
static wb_status exchange(wb_end *end, uint64_t turn, size_t length)
{
    if (initiates(end)) {
        WB_TRY(send_now(end, 2 * turn, length));
        return wb_end_expect(end, 2 * turn + 1, length);
    }
    WB_TRY(wb_end_expect(end, 2 * turn, length));
    return send_now(end, 2 * turn + 1, length);
}

static wb_status run_echoes(wb_end *end)
{
    for (uint64_t turn = 0; turn < ECHOES; turn++) {
        WB_TRY(exchange(end, turn, mixed_length(end, turn)));
    }
    return WB_OK;
}

static wb_status expect_nothing(wb_end *end, int64_t timeout_ns)
{
    wb_message message = {0};
    const wb_status status = wb_end_poll(end, &message, timeout_ns);
    if (status == WB_OK) {
        return wb_fail(end->config.error, WB_FAILED,
                       "receive() gave a message of %zu bytes that nobody sent", message.length);
    }
    return status == WB_AGAIN ? WB_OK : status;
}

static wb_status run_idle(wb_end *end)
{
    /* A loaded host delays some calls, but only a sleep delays them all. */
    int64_t quickest_ns = INT64_MAX;
    for (int call = 0; call < 50; call++) {
        const int64_t start_ns = wb_now_ns();
        WB_TRY(expect_nothing(end, 0));
        const int64_t took_ns = wb_now_ns() - start_ns;
        quickest_ns = WB_MIN(quickest_ns, took_ns);
    }
    if (quickest_ns > 500 * WB_US) {
        return wb_fail(end->config.error, WB_FAILED, "receive() with a timeout of 0 took %s",
                       wb_format_ns((double)quickest_ns).text);
    }
    return WB_OK;
}

static wb_status run_sizes(wb_end *end)
{
    const size_t limit = end->config.max_payload_bytes;
    uint64_t turn = 0;
    /* Lengths beside a power of two find padding that is handed on, and fragments' edges. */
    for (size_t power = WB_MIN_PAYLOAD_BYTES; power <= limit; power *= 2) {
        for (size_t length = WB_MAX(power - 1, WB_MIN_PAYLOAD_BYTES);
             length <= WB_MIN(power + 1, limit); length++) {
            WB_TRY(exchange(end, turn++, length));
        }
    }
    WB_TRY(exchange(end, turn++, limit));
    return exchange(end, turn, WB_MIN_PAYLOAD_BYTES);
}

static wb_status run_reuse(wb_end *end)
{
    end->overwrites = true;
    return run_echoes(end);
}

static wb_status run_claim(wb_end *end)
{
    end->claims = true;
    return run_echoes(end);
}

static wb_status run_loan(wb_end *end)
{
    for (uint64_t turn = 0; turn < ECHOES; turn++) {
        const size_t length = mixed_length(end, turn);
        if (initiates(end)) {
            WB_TRY(send_now(end, 2 * turn, length));
            WB_TRY(wb_end_expect(end, 2 * turn + 1, length));
            continue;
        }
        wb_message loan;
        WB_TRY(wb_end_borrow(end, 2 * turn, length, &loan));
        WB_TRY(wb_end_send(end, 2 * turn + 1, length));
        if (wb_end_verify(end, &loan, 2 * turn, length) != WB_OK) {
            return wb_fail(end->config.error, WB_FAILED, "send() changed the message on loan");
        }
        wb_end_release(end);
        WB_TRY(wb_end_flush(end));
    }
    return WB_OK;
}

/* Sends `count` messages one way, with an acknowledgement after each window if there is one. */
static wb_status stream(wb_end *end, uint64_t count)
{
    const uint64_t window = (initiates(end) ? end->peers : end->notes)->window_messages;
    for (uint64_t number = 0; number < count; number++) {
        const size_t length = mixed_length(end, number);
        const bool pauses = number + 1 == count || (window != 0 && (number + 1) % window == 0);
        WB_TRY(initiates(end) ? wb_end_send(end, number, length)
                              : wb_end_expect(end, number, length));
        if (pauses && initiates(end)) {
            WB_TRY(wb_end_flush(end));
            WB_TRY(wb_end_expect(end, count + number, WB_MIN_PAYLOAD_BYTES));
        } else if (pauses) {
            WB_TRY(send_now(end, count + number, WB_MIN_PAYLOAD_BYTES));
        }
    }
    return WB_OK;
}

static wb_status run_order(wb_end *end)
{
    /* No multiple of a batch, so that flush() has some left to push. */
    return stream(end, 3001);
}

static wb_status run_stall(wb_end *end)
{
    if (!initiates(end)) {
        wb_sleep_ns(STALL_NS);
    }
    return stream(end, 2000);
}

static wb_status expect_sleep(wb_end *end)
{
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_THREAD, &before);
    const int64_t start_cpu_ns = wb_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (const int64_t until_ns = wb_now_ns() + STALL_NS; wb_now_ns() < until_ns;) {
        WB_TRY(expect_nothing(end, STALL_NS / 4));
    }
    const int64_t cpu_ns = wb_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
    getrusage(RUSAGE_THREAD, &after);
    /* On a busy host a thread that spins gets little CPU, but it still never sleeps. */
    if (cpu_ns > STALL_NS / (after.ru_nvcsw > before.ru_nvcsw ? 10 : 200)) {
        return wb_fail(end->config.error, WB_FAILED, "receive() spins: %s of CPU in a wait of %s",
                       wb_format_ns((double)cpu_ns).text, wb_format_ns((double)STALL_NS).text);
    }
    return WB_OK;
}

static wb_status run_block(wb_end *end)
{
    if (!initiates(end)) {
        WB_TRY(expect_sleep(end));
    }
    WB_TRY(wb_end_barrier(end));
    if (initiates(end)) {
        wb_sleep_ns(STALL_NS / 10);
        WB_TRY(send_now(end, UINT32_MAX, WB_MIN_PAYLOAD_BYTES));
    } else {
        /* The timeout outlasts the check, so only the message can end this sleep in time. */
        wb_message message;
        wb_status status;
        do {
            status = wb_end_poll(end, &message, 2 * end->timeout_ns);
        } while (status == WB_AGAIN);
        WB_TRY(status);
        WB_TRY(wb_end_verify(end, &message, UINT32_MAX, WB_MIN_PAYLOAD_BYTES));
        wb_end_release(end);
    }
    return run_echoes(end);
}

typedef struct description {
    wb_error *error;
    wb_status status;
} description;

static void check_key(void *context, const char *key)
{
    description *seen = context;
    if (key[0] == '\0' || key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_")] != '\0') {
        seen->status = wb_fail(seen->error, WB_FAILED, "the key '%s' is not lower_case", key);
    }
}

static void check_text(void *context, const char *key, const char *value)
{
    description *seen = context;
    check_key(context, key);
    if (value == NULL) {
        seen->status = wb_fail(seen->error, WB_FAILED, "the text of '%s' is NULL", key);
    }
}

static void check_number(void *context, const char *key, int64_t value)
{
    (void)value;
    check_key(context, key);
}

static void check_counter(void *context, const char *key, uint64_t value)
{
    (void)value;
    check_key(context, key);
}

static wb_status run_describe(wb_end *end)
{
    WB_TRY(exchange(end, 0, WB_MIN_PAYLOAD_BYTES));
    description seen = {end->config.error, WB_OK};
    const wb_describer describer = {&seen, check_text, check_number, check_counter};
    wb_end_enter(end, "describe");
    end->transport->describe(end->endpoint, &describer);
    wb_end_enter(end, "");
    return seen.status;
}

static const char *without_claim(const wb_transport *transport)
{
    return transport->claim == NULL ? "it has no claim()" : NULL;
}

static const char *without_batches(const wb_transport *transport)
{
    return (transport->flags & WB_BATCHES) == 0 ? "it does not set WB_BATCHES" : NULL;
}

static const char *without_blocking(const wb_transport *transport)
{
    return (transport->flags & WB_CAN_BLOCK) == 0 ? "it does not set WB_CAN_BLOCK" : NULL;
}

static const char *without_describe(const wb_transport *transport)
{
    return transport->describe == NULL ? "it has no describe()" : NULL;
}

static const char *without_send(const wb_transport *transport)
{
    return transport->no_send_reason;
}

#define PAIR(traffic, largest)                                                                     \
    .layout = WB_LAYOUT_PAIR, .pattern = (traffic), .max_payload_bytes = (largest)

const wb_check wb_checks[] = {
    {"load", "its table is complete, and of this ABI", WB_LAYOUT_LOADER, .essential = true},
    {"connect", "two processes open, join and close", PAIR(WB_PATTERN_RTT, WB_KIB),
     .essential = true},
    {"idle", "with nothing sent, receive() says WB_AGAIN at once", PAIR(WB_PATTERN_RTT, WB_KIB),
     .run = run_idle},
    {"sizes", "every size up to its limit arrives whole, both ways",
     PAIR(WB_PATTERN_RTT, WB_MAX_PAYLOAD_BYTES), .run = run_sizes},
    {"reuse", "the caller may overwrite its bytes once send() returns",
     PAIR(WB_PATTERN_RTT, 256 * WB_KIB), .run = run_reuse},
    {"loan", "a received message stays good across send()", PAIR(WB_PATTERN_RTT, 256 * WB_KIB),
     .run = run_loan},
    {"claim", "claim() and commit() deliver as send() does", PAIR(WB_PATTERN_RTT, 256 * WB_KIB),
     .skip_reason = without_claim, .run = run_claim},
    {"order", "a stream arrives once and in order", PAIR(WB_PATTERN_STREAM, WB_KIB),
     .run = run_order},
    {"stall", "a stalled receiver loses nothing", PAIR(WB_PATTERN_STREAM, 16 * WB_KIB),
     .run = run_stall},
    {"batch", "flush() pushes out a part of a batch", PAIR(WB_PATTERN_STREAM, WB_KIB),
     .batch = BATCH, .skip_reason = without_batches, .run = run_order},
    {"block", "receive() sleeps, and a message wakes it", PAIR(WB_PATTERN_RTT, WB_KIB),
     .blocks = true, .skip_reason = without_blocking, .run = run_block},
    {"describe", "its settings and counters have lower_case keys", PAIR(WB_PATTERN_RTT, WB_KIB),
     .skip_reason = without_describe, .run = run_describe},
    {"isolation", "two pairs at once keep their messages apart", WB_LAYOUT_TWO_PAIRS,
     .pattern = WB_PATTERN_RTT, .max_payload_bytes = WB_KIB, .run = run_echoes},
    {"one_thread", "both ends work in one thread, as the send bench has them", WB_LAYOUT_ONE_THREAD,
     .pattern = WB_PATTERN_SEND, .max_payload_bytes = 16 * WB_KIB, .skip_reason = without_send},
};

const size_t wb_check_count = WB_COUNT(wb_checks);
_Static_assert(WB_COUNT(wb_checks) <= WB_MAX_CHECKS, "the results must hold every check");

static wb_status run_in_one_thread(wb_end *sender, wb_end *receiver)
{
    if (receiver != sender) {
        WB_TRY(wb_end_open(receiver));
    }
    WB_TRY(wb_end_open(sender));
    WB_TRY(wb_end_join_here(sender, receiver));
    for (uint64_t number = 0; number < ECHOES; number++) {
        WB_TRY(send_now(sender, number, mixed_length(sender, number)));
        WB_TRY(wb_end_expect(receiver, number, mixed_length(sender, number)));
    }
    wb_end_close(sender);
    if (receiver != sender) {
        wb_end_close(receiver);
    }
    return WB_OK;
}

/* In the order that the harness keeps: the responder opens first and closes last. */
static wb_status run_in_pair(const wb_check *check, wb_end *end)
{
    WB_TRY(initiates(end) ? wb_end_barrier(end) : wb_end_open(end));
    WB_TRY(initiates(end) ? wb_end_open(end) : wb_end_barrier(end));
    WB_TRY(wb_end_join(end));
    if (check->run != NULL) {
        WB_TRY(check->run(end));
    }
    WB_TRY(wb_end_barrier(end));
    end->joined = false;
    WB_TRY(wb_end_barrier(end));
    if (initiates(end)) {
        wb_end_close(end);
        return wb_end_barrier(end);
    }
    WB_TRY(wb_end_barrier(end));
    wb_end_close(end);
    return WB_OK;
}

wb_status wb_check_run(const wb_check *check, wb_end *end, wb_end *other)
{
    const bool single_process = end->transport->medium == WB_MEDIUM_NONE;
    const char *skip_reason =
        check->skip_reason != NULL ? check->skip_reason(end->transport) : NULL;
    if (single_process && check->layout >= WB_LAYOUT_PAIR) {
        skip_reason = "it has no far end";
    }
    if (skip_reason != NULL) {
        return wb_fail(end->config.error, WB_UNSUPPORTED, "%s", skip_reason);
    }
    switch (check->layout) {
    case WB_LAYOUT_LOADER:
        return WB_OK;
    case WB_LAYOUT_ONE_THREAD:
        return run_in_one_thread(end, single_process ? end : other);
    default:
        return run_in_pair(check, end);
    }
}
