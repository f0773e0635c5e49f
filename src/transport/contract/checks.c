#include "transport/contract/checks.h"

#include "base/clock.h"
#include "base/payload.h"
#include "transport/contract/graphs.h"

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

static wb_status expect_nothing(void *context, int64_t timeout_ns)
{
    wb_end *end = context;
    wb_message message = {0};
    const wb_status status = wb_end_poll(end, &message, timeout_ns);
    if (status == WB_OK) {
        return wb_fail(end->config.error, WB_FAILED,
                       "receive() gave a message of %zu bytes that nobody sent", message.length);
    }
    return wb_unless_again(status);
}

static wb_status run_idle(wb_end *end)
{
    return wb_end_expect_haste(end, expect_nothing, end);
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
        wb_sleep_ns(WB_NAP_NS);
    }
    return stream(end, 2000);
}

static wb_status run_block(wb_end *end)
{
    if (!initiates(end)) {
        WB_TRY(wb_end_expect_sleep(end, expect_nothing, end));
    }
    WB_TRY(wb_end_barrier(end));
    if (initiates(end)) {
        wb_sleep_ns(WB_NAP_NS / 10);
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

static wb_status run_describe(wb_end *end)
{
    WB_TRY(exchange(end, 0, WB_MIN_PAYLOAD_BYTES));
    return wb_end_describe(end, end->transport->describe);
}

static const char *without_topic_claim(const wb_transport *transport)
{
    return transport->pubsub->claim == NULL ? "its pubsub table has no claim()" : NULL;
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
#define GRAPH(which) .layout = WB_LAYOUT_GRAPH, .pattern = WB_PATTERN_STREAM, .graph = &(which)

const wb_check wb_checks[] = {
    {"load", "its table is complete, and of this ABI", WB_LAYOUT_LOADER, .essential = true},
    {"connect", "two processes open, join and close", PAIR(WB_PATTERN_RTT, WB_KIB),
     .essential = true},
    {"idle", "with nothing sent, receive() says WB_AGAIN at once", PAIR(WB_PATTERN_RTT, WB_KIB),
     .run = run_idle},
    {"sizes", "every size up to its limit, or 4 MiB, arrives whole, both ways",
     PAIR(WB_PATTERN_RTT, 4 * WB_MIB), .run = run_sizes},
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
    {"nodes", "three nodes open, match, idle, describe and close", GRAPH(wb_graph_nodes),
     .essential = true},
    {"topics", "topics of several sizes arrive whole, at their subscribers",
     GRAPH(wb_graph_topics)},
    {"topic_claim", "claim() and commit() deliver as publish() does", GRAPH(wb_graph_topic_claim),
     .skip_reason = without_topic_claim},
    {"fan_out", "three subscribers get each message once and in order", GRAPH(wb_graph_fan_out)},
    {"fan_in", "three publishers' messages arrive once and in order", GRAPH(wb_graph_fan_in)},
    {"reliable", "a stalled reliable subscriber loses nothing", GRAPH(wb_graph_reliable)},
    {"best_effort", "a stalled best-effort subscriber holds up nobody",
     GRAPH(wb_graph_best_effort)},
    {"depth", "a stalled subscriber with a depth gets the newest messages", GRAPH(wb_graph_depth)},
    {"wake", "receive() sleeps, and any topic wakes it", GRAPH(wb_graph_wake), .blocks = true,
     .skip_reason = without_blocking},
    {"restart_sub", "a killed subscriber stops nobody, and can come back",
     GRAPH(wb_graph_restart_sub)},
    {"restart_pub", "a killed publisher can come back", GRAPH(wb_graph_restart_pub)},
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
    if (end->keeps_service && check->graph == NULL) {
        return wb_end_keep_service(end, NULL);
    }
    switch (check->layout) {
    case WB_LAYOUT_LOADER:
        return WB_OK;
    case WB_LAYOUT_ONE_THREAD:
        return run_in_one_thread(end, single_process ? end : other);
    case WB_LAYOUT_GRAPH:
        return wb_member_run(check->graph, end);
    default:
        return run_in_pair(check, end);
    }
}
