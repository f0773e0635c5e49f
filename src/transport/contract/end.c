#include "transport/contract/end.h"

#include "base/clock.h"
#include "base/payload.h"
#include "base/random.h"
#include "base/wait.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void wb_end_enter(wb_end *end, const char *operation)
{
    snprintf(end->notes->operation, sizeof end->notes->operation, "%s", operation);
}

/* Leaves an operation, and names it in its failure. */
static wb_status leave(wb_end *end, wb_status status)
{
    wb_error *error = end->config.error;
    if (status != WB_OK && status != WB_AGAIN) {
        if (error->text[0] == '\0') {
            wb_error_set(error, "status %d, with no cause in config->error", (int)status);
            status = WB_FAILED;
        }
        wb_error_prefix(error, "%s()", end->notes->operation);
    }
    wb_end_enter(end, "");
    return status;
}

#define CALL(end, operation, ...)                                                                  \
    (wb_end_enter(end, #operation), leave(end, (end)->transport->operation(__VA_ARGS__)))

#define AWAIT(end, ...) snprintf((end)->notes->awaited, sizeof(end)->notes->awaited, __VA_ARGS__)

/* Always sleeps, so that the suite also works where both ends share a CPU. */
static void pause_after(uint32_t misses)
{
    wb_wait_idle(WB_WAIT_BLOCK, misses, WB_MS);
}

static wb_status unless_again(wb_status status)
{
    return status == WB_AGAIN ? WB_OK : status;
}

static wb_status drive(wb_end *end)
{
    if (!end->joined || end->transport->progress == NULL) {
        return WB_OK;
    }
    return unless_again(CALL(end, progress, end->endpoint));
}

static wb_status poll_ready(wb_end *end)
{
    return end->transport->ready != NULL ? CALL(end, ready, end->endpoint) : WB_OK;
}

wb_status wb_end_open(wb_end *end)
{
    end->outgoing = malloc(end->config.max_payload_bytes);
    end->expected = malloc(end->config.max_payload_bytes);
    if (end->outgoing == NULL || end->expected == NULL) {
        return wb_fail_memory(end->config.error);
    }
    void *endpoint = NULL;
    WB_TRY(CALL(end, open, &end->config, &endpoint, end->notes->address));
    end->endpoint = endpoint;
    if (memchr(end->notes->address, '\0', WB_ADDRESS_MAX) == NULL) {
        return wb_fail(end->config.error, WB_FAILED, "open() wrote an address with no terminator");
    }
    wb_traits traits = {.medium = end->transport->medium};
    if (end->transport->traits != NULL) {
        wb_end_enter(end, "traits");
        end->transport->traits(end->endpoint, &traits);
        wb_end_enter(end, "");
    }
    end->notes->window_messages = traits.window_messages;
    return WB_OK;
}

wb_status wb_end_barrier(wb_end *end)
{
    AWAIT(end, "the other end");
    const unsigned meeting = atomic_fetch_add(&end->notes->barriers, 1) + 1;
    for (uint32_t misses = 0; atomic_load(&end->peers->barriers) < meeting; misses++) {
        WB_TRY(drive(end));
        pause_after(misses);
    }
    return WB_OK;
}

wb_status wb_end_join(wb_end *end)
{
    WB_TRY(wb_end_barrier(end));
    WB_TRY(CALL(end, connect, end->endpoint, end->peers->address));
    WB_TRY(wb_end_barrier(end));
    AWAIT(end, "ready() to say WB_OK");
    unsigned meeting = 0;
    for (uint32_t misses = 0; meeting == 0 || atomic_load(&end->peers->barriers) < meeting;
         misses++) {
        const wb_status status = poll_ready(end);
        WB_TRY(unless_again(status));
        if (status == WB_OK && meeting == 0) {
            meeting = atomic_fetch_add(&end->notes->barriers, 1) + 1;
            AWAIT(end, "the other end");
        }
        pause_after(misses);
    }
    end->joined = true;
    return WB_OK;
}

wb_status wb_end_join_here(wb_end *first, wb_end *second)
{
    WB_TRY(CALL(first, connect, first->endpoint, second->notes->address));
    if (second != first) {
        WB_TRY(CALL(second, connect, second->endpoint, first->notes->address));
    }
    AWAIT(first, "ready() to say WB_OK");
    for (uint32_t misses = 0; !first->joined; misses++) {
        const wb_status one = poll_ready(first);
        WB_TRY(unless_again(one));
        const wb_status other = poll_ready(second);
        WB_TRY(unless_again(other));
        first->joined = second->joined = one == WB_OK && other == WB_OK;
        pause_after(misses);
    }
    return WB_OK;
}

void wb_end_close(wb_end *end)
{
    wb_end_enter(end, "close");
    end->transport->close(end->endpoint);
    wb_end_enter(end, "");
    end->joined = false;
    free(end->outgoing);
    free(end->expected);
}

/* Every byte depends on the number, so stale or misplaced bytes cannot pass. */
static void compose(const wb_end *end, uint64_t number, uint8_t *bytes, size_t length)
{
    wb_random random = {end->seed << 32 ^ number};
    for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
        const uint64_t word = wb_random_next(&random);
        memcpy(bytes + at, &word, WB_MIN(sizeof word, length - at));
    }
    wb_store_le64(bytes, number);
}

static wb_status offer(wb_end *end, const void *bytes, size_t length)
{
    if (!end->claims) {
        return CALL(end, send, end->endpoint, bytes, length);
    }
    void *slot = NULL;
    WB_TRY(CALL(end, claim, end->endpoint, length, &slot));
    memcpy(slot, bytes, length);
    return CALL(end, commit, end->endpoint);
}

static wb_status send_bytes(wb_end *end, const void *bytes, size_t length)
{
    AWAIT(end, "room for a message of %zu bytes", length);
    wb_status status;
    for (uint32_t misses = 0; (status = offer(end, bytes, length)) == WB_AGAIN; misses++) {
        WB_TRY(drive(end));
        pause_after(misses);
    }
    return status;
}

wb_status wb_end_send(wb_end *end, uint64_t number, size_t length)
{
    compose(end, number, end->outgoing, length);
    WB_TRY(send_bytes(end, end->outgoing, length));
    if (end->overwrites) {
        memset(end->outgoing + sizeof number, 0xEE, length - sizeof number);
    }
    return WB_OK;
}

wb_status wb_end_flush(wb_end *end)
{
    if (end->transport->flush == NULL) {
        return WB_OK;
    }
    AWAIT(end, "flush() to say WB_OK");
    wb_status status;
    for (uint32_t misses = 0; (status = CALL(end, flush, end->endpoint)) == WB_AGAIN; misses++) {
        WB_TRY(drive(end));
        pause_after(misses);
    }
    return status;
}

wb_status wb_end_poll(wb_end *end, wb_message *message, int64_t timeout_ns)
{
    return CALL(end, receive, end->endpoint, message, timeout_ns);
}

wb_status wb_end_verify(wb_end *end, const wb_message *message, uint64_t number, size_t length)
{
    wb_error *error = end->config.error;
    if (message->length >= sizeof number && wb_payload_sequence(message->bytes) != number) {
        return wb_fail(error, WB_FAILED, "message %" PRIu64 " came where %" PRIu64 " was due",
                       wb_payload_sequence(message->bytes), number);
    }
    if (message->length != length) {
        return wb_fail(error, WB_FAILED, "a message of %zu bytes arrived with %zu", length,
                       message->length);
    }
    compose(end, number, end->expected, length);
    const uint8_t *bytes = message->bytes;
    if (memcmp(bytes, end->expected, length) == 0) {
        return WB_OK;
    }
    size_t at = 0;
    while (at < length - 1 && bytes[at] == end->expected[at]) {
        at++;
    }
    return wb_fail(error, WB_FAILED, "a message of %zu bytes differs at byte %zu", length, at);
}

wb_status wb_end_borrow(wb_end *end, uint64_t number, size_t length, wb_message *message)
{
    AWAIT(end, "message %" PRIu64 ", of %zu bytes", number, length);
    const int64_t timeout_ns = end->config.wait == WB_WAIT_BLOCK ? 100 * WB_MS : 0;
    wb_status status;
    for (uint32_t misses = 0; (status = wb_end_poll(end, message, timeout_ns)) == WB_AGAIN;
         misses++) {
        pause_after(misses);
    }
    WB_TRY(status);
    return wb_end_verify(end, message, number, length);
}

void wb_end_release(wb_end *end)
{
    if (end->transport->release != NULL) {
        wb_end_enter(end, "release");
        end->transport->release(end->endpoint);
        wb_end_enter(end, "");
    }
}

wb_status wb_end_expect(wb_end *end, uint64_t number, size_t length)
{
    wb_message message;
    WB_TRY(wb_end_borrow(end, number, length, &message));
    wb_end_release(end);
    return WB_OK;
}
