#include "measure/link.h"

#include "base/wait.h"

/* Other programs' traffic must not keep a wait alive for ever. */
#define LONGEST_OVERRUN_NS (120 * WB_SECOND)

enum { SPINS_PER_CLOCK_READING = 1024 };

wb_status wb_link_stopped(const wb_link *link)
{
    return wb_fail(link->error, WB_FAILED, "the round was given up");
}

wb_status wb_link_stalled(const wb_link *link)
{
    return wb_fail(link->error, WB_FAILED, "the transport took no message for %d s",
                   (int)(wb_link_stall_ns(link) / WB_SECOND));
}

bool wb_link_gives_up(const wb_link *link, int64_t overrun_ns)
{
    return overrun_ns >= 0 && (link->traffic == NULL || overrun_ns > LONGEST_OVERRUN_NS ||
                               !wb_traffic_flows(link->traffic, wb_now_ns()));
}

/* Looks at the clock, and says whether to try once more. One try follows the deadline, so that an
 * end which was itself held up does not blame the other. */
static bool has_time_left(const wb_link *link, wb_waiting *waiting, int64_t *left_ns)
{
    if (wb_link_beat(link) || waiting->over) {
        return false;
    }
    const int64_t now = wb_now_ns();
    if (waiting->deadline_ns == 0) {
        waiting->deadline_ns = now + waiting->timeout_ns;
    }
    *left_ns = WB_MAX(waiting->deadline_ns - now, 0);
    if (*left_ns == 0 && waiting->lenient && !wb_link_gives_up(link, now - waiting->deadline_ns)) {
        *left_ns = WB_LONGEST_SLEEP_NS;
    }
    waiting->over = *left_ns == 0;
    return true;
}

/* Passes the time between two tries. False when the time is up. */
static inline bool idle(const wb_link *link, wb_waiting *waiting)
{
    const uint32_t misses = waiting->misses++;
    if (link->wait == WB_WAIT_SPIN && (misses + 1) % SPINS_PER_CLOCK_READING != 0) {
        /* Without it, a core that has run ahead on stale loads pays dearly when the data comes. */
        wb_cpu_relax();
        return true;
    }
    int64_t left_ns;
    if (!has_time_left(link, waiting, &left_ns)) {
        return false;
    }
    wb_wait_idle(link->wait, misses, left_ns);
    return true;
}

wb_status wb_link_retry(const wb_link *link, wb_waiting *waiting)
{
    const wb_status status =
        link->ops.progress != NULL ? link->ops.progress(link->endpoint) : WB_OK;
    if (status > WB_AGAIN) {
        return status;
    }
    /* A blocking transport has done its sleeping in send(), unless it keeps refusing. */
    if (link->wait == WB_WAIT_BLOCK && waiting->misses == 0) {
        waiting->misses++;
        return WB_OK;
    }
    if (idle(link, waiting)) {
        return WB_OK;
    }
    return waiting->over ? wb_link_stalled(link) : wb_link_stopped(link);
}

wb_status wb_link_put_with_retry(const wb_link *link, uint64_t sequence, int64_t time_ns)
{
    wb_waiting waiting = {.timeout_ns = wb_link_stall_ns(link), .lenient = true};
    wb_status status;
    do {
        WB_TRY(wb_link_retry(link, &waiting));
        status = wb_link_offer(link, sequence, time_ns);
    } while (status == WB_AGAIN);
    return status;
}

wb_status wb_link_send_with_retry(const wb_link *link, const void *bytes, size_t length)
{
    wb_waiting waiting = {.timeout_ns = wb_link_stall_ns(link), .lenient = true};
    wb_status status;
    do {
        WB_TRY(wb_link_retry(link, &waiting));
        status = link->ops.send(link->endpoint, bytes, length);
    } while (status == WB_AGAIN);
    return status;
}

wb_status wb_link_flush_with_retry(const wb_link *link)
{
    wb_waiting waiting = {.timeout_ns = wb_link_stall_ns(link), .lenient = true};
    wb_status status;
    do {
        WB_TRY(wb_link_retry(link, &waiting));
        status = link->ops.flush(link->endpoint);
    } while (status == WB_AGAIN);
    return status;
}

static wb_status await_blocking(const wb_link *link, wb_message *message, wb_waiting *waiting)
{
    int64_t left_ns = waiting->timeout_ns;
    wb_status status;
    do {
        status = link->ops.receive(link->endpoint, message, WB_MIN(left_ns, WB_LONGEST_SLEEP_NS));
    } while (status == WB_AGAIN && has_time_left(link, waiting, &left_ns));
    return status;
}

wb_status wb_link_await(const wb_link *link, wb_message *message, wb_waiting *waiting)
{
    if (link->wait == WB_WAIT_BLOCK) {
        return await_blocking(link, message, waiting);
    }
    wb_status status;
    do {
        status = link->ops.receive(link->endpoint, message, 0);
    } while (status == WB_AGAIN && idle(link, waiting));
    return status;
}
