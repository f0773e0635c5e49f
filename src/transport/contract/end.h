/* One end of a contract check, and the steps that checks are made of. A step waits as long as it
 * takes: the suite ends a check that overruns, and reports what each end was doing. */
#ifndef WB_TRANSPORT_CONTRACT_END_H
#define WB_TRANSPORT_CONTRACT_END_H

#include "base/error.h"
#include "base/numbers.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <wirebench/pubsub.h>

#define WB_NAP_NS (200 * WB_MS)

enum { WB_CHECK_NODES = 4, WB_CHECK_TOPICS = 4 };

/* What an end shows to the other end and to the suite, in shared memory. */
typedef struct wb_end_notes {
    atomic_uint barriers; /* calls of wb_end_barrier() so far */
    char address[WB_NODE_ADDRESS_MAX];
    uint32_t window_messages;
    char operation[16];   /* the transport's operation that is running, or "" */
    char awaited[96];     /* what the check is waiting for */
    atomic_bool finished; /* `status` and `error` are final */
    wb_status status;
    wb_error error;
    bool has_pubsub;
    bool has_service;
    atomic_bool dismissed; /* set by the suite, for the process that keeps the service */

    /* Of a node; `opened` is the service's too. */
    atomic_bool opened; /* `address` is final */
    atomic_bool gone;   /* set by the suite, once the process has ended */
    atomic_bool calls_successor;
    _Atomic int64_t extra_ns; /* that the check may take beyond its timeout */
    _Atomic uint64_t flood_end;
    _Atomic uint64_t due[WB_CHECK_TOPICS][WB_CHECK_NODES]; /* the next message of each publisher */
} wb_end_notes;

typedef struct wb_end {
    const wb_transport *transport;
    wb_config config;
    wb_end_notes *notes;
    const wb_end_notes *peers; /* the other end's; for a node, those of all processes */
    uint64_t seed;             /* of the messages' contents; differs between pairs */
    int64_t timeout_ns;
    bool claims;        /* sends with claim() and commit() */
    bool overwrites;    /* overwrites its buffer as soon as send() returns */
    bool keeps_service; /* and is no end */
    bool joined;
    void *endpoint;
    uint8_t *outgoing;
    uint8_t *expected;
} wb_end;

#define WB_END_AWAIT(end, ...)                                                                     \
    snprintf((end)->notes->awaited, sizeof(end)->notes->awaited, __VA_ARGS__)

static inline wb_status wb_unless_again(wb_status status)
{
    return status == WB_AGAIN ? WB_OK : status;
}

/* Always sleeps, so that the suite also works where the ends share a CPU. */
void wb_end_pause(uint32_t misses);

/* Runs the transport's daemon, if it needs one, until the suite dismisses it. */
wb_status wb_end_keep_service(wb_end *end, const wb_node_config *graph);

/* Makes `outgoing` and `expected`, which wb_end_open() does too. */
wb_status wb_end_allocate(wb_end *end);
wb_status wb_end_open(wb_end *end);
/* Connects to the other end's process, and waits until both are ready. */
wb_status wb_end_join(wb_end *end);
/* The same for two ends of one thread, which may be one and the same. */
wb_status wb_end_join_here(wb_end *first, wb_end *second);
/* Waits until the other end has come as far. */
wb_status wb_end_barrier(wb_end *end);
void wb_end_close(wb_end *end);

/* Notes which operation runs from now on; "" for none. */
void wb_end_enter(wb_end *end, const char *operation);
/* Leaves an operation, and names it in its failure. */
wb_status wb_end_leave(wb_end *end, wb_status status);

/* Every byte depends on the number, so stale or misplaced bytes cannot pass. */
void wb_end_compose(const wb_end *end, uint64_t number, uint8_t *bytes, size_t length);

/* Sends the message that `number` and the seed stand for. */
wb_status wb_end_send(wb_end *end, uint64_t number, size_t length);
wb_status wb_end_flush(wb_end *end);

/* One call of receive(). */
wb_status wb_end_poll(wb_end *end, wb_message *message, int64_t timeout_ns);
/* Waits for the next message, which must be that one, and keeps the loan. */
wb_status wb_end_borrow(wb_end *end, uint64_t number, size_t length, wb_message *message);
wb_status wb_end_verify(wb_end *end, const wb_message *message, uint64_t number, size_t length);
void wb_end_release(wb_end *end);
/* Borrows and releases. */
wb_status wb_end_expect(wb_end *end, uint64_t number, size_t length);

/* One call of either table's receive(), which must find nothing. */
typedef wb_status wb_idle_poll(void *context, int64_t timeout_ns);
/* That such a call returns at once with no timeout, and that it sleeps with one. */
wb_status wb_end_expect_haste(wb_end *end, wb_idle_poll *poll, void *context);
wb_status wb_end_expect_sleep(wb_end *end, wb_idle_poll *poll, void *context);

/* Calls either table's describe(), and checks the keys. */
wb_status wb_end_describe(wb_end *end, void (*describe)(void *, const wb_describer *));

#endif
