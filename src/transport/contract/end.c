#include "transport/contract/end.h"

#include "base/clock.h"
#include "base/payload.h"
#include "base/random.h"
#include "base/units.h"
#include "base/wait.h"
#include "transport/service.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

void wb_end_enter(wb_end *end, const char *operation)
{
    snprintf(end->notes->operation, sizeof end->notes->operation, "%s", operation);
}

wb_status wb_end_leave(wb_end *end, wb_status status)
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
    (wb_end_enter(end, #operation), wb_end_leave(end, (end)->transport->operation(__VA_ARGS__)))

void wb_end_pause(uint32_t misses)
{
    wb_wait_idle(WB_WAIT_BLOCK, misses, WB_MS);
}

static wb_status drive(wb_end *end)
{
    if (!end->joined || end->transport->progress == NULL) {
        return WB_OK;
    }
    return wb_unless_again(CALL(end, progress, end->endpoint));
}

static wb_status poll_ready(wb_end *end)
{
    return end->transport->ready != NULL ? CALL(end, ready, end->endpoint) : WB_OK;
}

wb_status wb_end_keep_service(wb_end *end, const wb_node_config *graph)
{
    wb_daemon daemon;
    WB_TRY(wb_daemon_start(&daemon, end->transport, &end->config, graph, end->timeout_ns));
    memcpy(end->notes->address, daemon.service.address, WB_ADDRESS_MAX);
    atomic_store(&end->notes->opened, true);
    wb_status status = WB_OK;
    while (status == WB_OK && !atomic_load(&end->notes->dismissed)) {
        wb_sleep_ns(2 * WB_MS);
        status = wb_daemon_check(&daemon);
    }
    wb_daemon_stop(&daemon);
    return status;
}

wb_status wb_end_allocate(wb_end *end)
{
    end->outgoing = malloc(end->config.max_payload_bytes);
    end->expected = malloc(end->config.max_payload_bytes);
    if (end->outgoing == NULL || end->expected == NULL) {
        return wb_fail_memory(end->config.error);
    }
    return WB_OK;
}

wb_status wb_end_open(wb_end *end)
{
    WB_TRY(wb_end_allocate(end));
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
    WB_END_AWAIT(end, "the other end");
    const unsigned meeting = atomic_fetch_add(&end->notes->barriers, 1) + 1;
    for (uint32_t misses = 0; atomic_load(&end->peers->barriers) < meeting; misses++) {
        WB_TRY(drive(end));
        wb_end_pause(misses);
    }
    return WB_OK;
}

wb_status wb_end_join(wb_end *end)
{
    WB_TRY(wb_end_barrier(end));
    WB_TRY(CALL(end, connect, end->endpoint, end->peers->address));
    WB_TRY(wb_end_barrier(end));
    WB_END_AWAIT(end, "ready() to say WB_OK");
    unsigned meeting = 0;
    for (uint32_t misses = 0; meeting == 0 || atomic_load(&end->peers->barriers) < meeting;
         misses++) {
        const wb_status status = poll_ready(end);
        WB_TRY(wb_unless_again(status));
        if (status == WB_OK && meeting == 0) {
            meeting = atomic_fetch_add(&end->notes->barriers, 1) + 1;
            WB_END_AWAIT(end, "the other end");
        }
        wb_end_pause(misses);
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
    WB_END_AWAIT(first, "ready() to say WB_OK");
    for (uint32_t misses = 0; !first->joined; misses++) {
        const wb_status one = poll_ready(first);
        WB_TRY(wb_unless_again(one));
        const wb_status other = poll_ready(second);
        WB_TRY(wb_unless_again(other));
        first->joined = second->joined = one == WB_OK && other == WB_OK;
        wb_end_pause(misses);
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

void wb_end_compose(const wb_end *end, uint64_t number, uint8_t *bytes, size_t length)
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
    WB_END_AWAIT(end, "room for a message of %zu bytes", length);
    wb_status status;
    for (uint32_t misses = 0; (status = offer(end, bytes, length)) == WB_AGAIN; misses++) {
        WB_TRY(drive(end));
        wb_end_pause(misses);
    }
    return status;
}

wb_status wb_end_send(wb_end *end, uint64_t number, size_t length)
{
    wb_end_compose(end, number, end->outgoing, length);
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
    WB_END_AWAIT(end, "flush() to say WB_OK");
    wb_status status;
    for (uint32_t misses = 0; (status = CALL(end, flush, end->endpoint)) == WB_AGAIN; misses++) {
        WB_TRY(drive(end));
        wb_end_pause(misses);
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
    wb_end_compose(end, number, end->expected, length);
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
    WB_END_AWAIT(end, "message %" PRIu64 ", of %zu bytes", number, length);
    const int64_t timeout_ns = end->config.wait == WB_WAIT_BLOCK ? 100 * WB_MS : 0;
    wb_status status;
    for (uint32_t misses = 0; (status = wb_end_poll(end, message, timeout_ns)) == WB_AGAIN;
         misses++) {
        wb_end_pause(misses);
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

wb_status wb_end_expect_haste(wb_end *end, wb_idle_poll *poll, void *context)
{
    /* A loaded host delays some calls, but only a sleep delays them all. */
    int64_t quickest_ns = INT64_MAX;
    for (int call = 0; call < 50; call++) {
        const int64_t start_ns = wb_now_ns();
        WB_TRY(poll(context, 0));
        const int64_t took_ns = wb_now_ns() - start_ns;
        quickest_ns = WB_MIN(quickest_ns, took_ns);
    }
    if (quickest_ns > 500 * WB_US) {
        return wb_fail(end->config.error, WB_FAILED, "receive() with a timeout of 0 took %s",
                       wb_format_ns((double)quickest_ns).text);
    }
    return WB_OK;
}

wb_status wb_end_expect_sleep(wb_end *end, wb_idle_poll *poll, void *context)
{
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_THREAD, &before);
    const int64_t start_cpu_ns = wb_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (const int64_t until_ns = wb_now_ns() + WB_NAP_NS; wb_now_ns() < until_ns;) {
        WB_TRY(poll(context, WB_NAP_NS / 4));
    }
    const int64_t cpu_ns = wb_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
    getrusage(RUSAGE_THREAD, &after);
    /* On a busy host a thread that spins gets little CPU, but it still never sleeps. */
    if (cpu_ns > WB_NAP_NS / (after.ru_nvcsw > before.ru_nvcsw ? 10 : 200)) {
        return wb_fail(end->config.error, WB_FAILED, "receive() spins: %s of CPU in a wait of %s",
                       wb_format_ns((double)cpu_ns).text, wb_format_ns((double)WB_NAP_NS).text);
    }
    return WB_OK;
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

wb_status wb_end_describe(wb_end *end, void (*describe)(void *, const wb_describer *))
{
    description seen = {end->config.error, WB_OK};
    const wb_describer describer = {&seen, check_text, check_number, check_counter};
    wb_end_enter(end, "describe");
    describe(end->endpoint, &describer);
    wb_end_enter(end, "");
    return seen.status;
}
