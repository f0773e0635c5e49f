/* An open endpoint, as the measuring loops use it. Every operation gives WB_OK, WB_AGAIN, or a
 * failure whose cause is in the link's error. */
#ifndef WB_MEASURE_LINK_H
#define WB_MEASURE_LINK_H

#include "base/payload.h"
#include "measure/round.h"
#include "measure/traffic.h"

#include <signal.h>
#include <stdatomic.h>

/* What a worker shares with its agent, so that neither needs a system call for it. */
typedef struct wb_watch {
    _Atomic uint64_t beats;            /* changes while the worker is not hung */
    _Atomic bool stop;                 /* set by the agent: leave the loop */
    volatile sig_atomic_t interrupted; /* set by the agent: end the timed part in good order */
} wb_watch;

/* The longest that one call sleeps, which is how often a blocked end beats. */
#define WB_LONGEST_SLEEP_NS (100 * WB_MS)
/* How long a transport may push back before the round fails. */
#define WB_STALL_NS (5 * WB_SECOND)

typedef struct wb_link {
    wb_transport ops;
    void *endpoint;
    wb_traits traits;
    wb_pattern pattern;
    wb_wait wait;
    size_t payload_bytes;
    uint8_t *message; /* from wb_payload_new(): what is sent, and what arrivals are checked by */
    wb_tally *tally;
    wb_watch *watch;
    wb_error *error;
    uint64_t marks;            /* sent so far; see marks.h */
    bool never_resend;         /* a second mark would overwrite the first */
    bool carries_due_time;     /* a paced ping has that in it, and not when it was sent */
    const wb_network *network; /* NULL on loopback */
    wb_traffic *traffic;       /* NULL unless a wait is to last while the host receives data */
} wb_link;

/* A time-out, with what the network adds when so many messages must cross before it ends. */
static inline int64_t wb_link_timeout_ns(const wb_link *link, int64_t base_ns, uint64_t messages)
{
    return base_ns + wb_network_allowance_ns(link->network, messages * link->payload_bytes);
}

/* How long a round trip may take before it is given up. Even on one host, a library may need
 * seconds for the longest messages. */
static inline int64_t wb_link_limit_ns(const wb_link *link, int64_t base_ns)
{
    return wb_link_timeout_ns(link, base_ns, 2) +
           (int64_t)(link->payload_bytes / (8 * WB_MIB)) * WB_SECOND;
}

static inline int64_t wb_link_stall_ns(const wb_link *link)
{
    return wb_link_limit_ns(link, WB_STALL_NS);
}

/* Whether to give up a wait that has overrun its time-out by so much; below 0 it has not. */
bool wb_link_gives_up(const wb_link *link, int64_t overrun_ns);

/* The failure of a send that found no room for wb_link_stall_ns(). */
wb_status wb_link_stalled(const wb_link *link);

/* One wait, which starts as {.timeout_ns = ..}. */
typedef struct wb_waiting {
    int64_t timeout_ns;
    int64_t deadline_ns;
    uint32_t misses;
    bool over;
    bool lenient; /* wb_link_gives_up() has the last word */
} wb_waiting;

/* Shows that the worker is alive. Says whether it is to stop. */
static WB_ALWAYS_INLINE bool wb_link_beat(const wb_link *link)
{
    wb_watch *watch = link->watch;
    atomic_store_explicit(&watch->beats,
                          atomic_load_explicit(&watch->beats, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    return atomic_load_explicit(&watch->stop, memory_order_relaxed);
}

/* The failure of a loop that was told to stop. */
wb_status wb_link_stopped(const wb_link *link);

/* Copies in a whole message with this header, or says WB_AGAIN. */
static WB_ALWAYS_INLINE wb_status wb_link_offer(const wb_link *link, uint64_t sequence,
                                                int64_t time_ns)
{
    if (link->ops.claim == NULL) {
        wb_payload_stamp(link->message, sequence, time_ns);
        return link->ops.send(link->endpoint, link->message, link->payload_bytes);
    }
    void *slot;
    WB_TRY(link->ops.claim(link->endpoint, link->payload_bytes, &slot));
    /* Stamped after the copy: a wide load of two fresh stores would wait for all earlier ones. */
    memcpy(slot, link->message, link->payload_bytes);
    wb_payload_stamp(slot, sequence, time_ns);
    return link->ops.commit(link->endpoint);
}

/* Call after each WB_AGAIN from a send or a flush, with a timeout of wb_link_stall_ns(). It drives
 * the transport and waits a little. WB_OK means try again; it never says WB_AGAIN. */
wb_status wb_link_retry(const wb_link *link, wb_waiting *waiting);

/* These wait while the transport pushes back, and never say WB_AGAIN. */
wb_status wb_link_put_with_retry(const wb_link *link, uint64_t sequence, int64_t time_ns);
wb_status wb_link_send_with_retry(const wb_link *link, const void *bytes, size_t length);
wb_status wb_link_flush_with_retry(const wb_link *link);

static WB_ALWAYS_INLINE wb_status wb_link_put(const wb_link *link, uint64_t sequence,
                                              int64_t time_ns)
{
    const wb_status status = wb_link_offer(link, sequence, time_ns);
    return WB_UNLIKELY(status == WB_AGAIN) ? wb_link_put_with_retry(link, sequence, time_ns)
                                           : status;
}

static inline wb_status wb_link_send(const wb_link *link, const void *bytes, size_t length)
{
    const wb_status status = link->ops.send(link->endpoint, bytes, length);
    return WB_UNLIKELY(status == WB_AGAIN) ? wb_link_send_with_retry(link, bytes, length) : status;
}

static inline wb_status wb_link_flush(const wb_link *link)
{
    const wb_status status = link->ops.flush != NULL ? link->ops.flush(link->endpoint) : WB_OK;
    return WB_UNLIKELY(status == WB_AGAIN) ? wb_link_flush_with_retry(link) : status;
}

/* Borrows the next message, waiting in the link's way. WB_AGAIN when the time is up, or the
 * worker is to stop. A message that comes promptly costs no reading of the clock. */
wb_status wb_link_await(const wb_link *link, wb_message *message, wb_waiting *waiting);

static inline void wb_link_release(const wb_link *link)
{
    if (link->ops.release != NULL) {
        link->ops.release(link->endpoint);
    }
}

/* UINT64_MAX when it is too short to have one. */
static inline uint64_t wb_message_sequence(wb_message message)
{
    return message.length >= WB_HEADER_BYTES ? wb_payload_sequence(message.bytes) : UINT64_MAX;
}

/* Reads all of a message, and says whether it has the length and fill of the link's. */
static WB_ALWAYS_INLINE bool wb_link_is_intact(const wb_link *link, wb_message message)
{
    return message.length == link->payload_bytes &&
           wb_payload_intact(link->message, message.bytes, message.length);
}

#endif
