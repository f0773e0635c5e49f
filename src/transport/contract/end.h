/* One end of a contract check, and the steps that checks are made of. A step waits as long as it
 * takes: the suite ends a check that overruns, and reports what each end was doing. */
#ifndef WB_TRANSPORT_CONTRACT_END_H
#define WB_TRANSPORT_CONTRACT_END_H

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>

/* What an end shows to the other end and to the suite, in shared memory. */
typedef struct wb_end_notes {
    atomic_uint barriers; /* calls of wb_end_barrier() so far */
    char address[WB_ADDRESS_MAX];
    uint32_t window_messages;
    char operation[16];   /* the transport's operation that is running, or "" */
    char awaited[96];     /* what the check is waiting for */
    atomic_bool finished; /* `status` and `error` are final */
    wb_status status;
    wb_error error;
} wb_end_notes;

typedef struct wb_end {
    const wb_transport *transport;
    wb_config config;
    wb_end_notes *notes;
    const wb_end_notes *peers;
    uint64_t seed; /* of the messages' contents; differs between pairs */
    int64_t timeout_ns;
    bool claims;     /* sends with claim() and commit() */
    bool overwrites; /* overwrites its buffer as soon as send() returns */
    bool joined;
    void *endpoint;
    uint8_t *outgoing;
    uint8_t *expected;
} wb_end;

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

#endif
