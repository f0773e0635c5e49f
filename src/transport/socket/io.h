/* The options `io`, `busy_poll_us` and `timestamps` of udp and tcp, and a socket that heeds them.
 */
#ifndef WB_TRANSPORT_SOCKET_IO_H
#define WB_TRANSPORT_SOCKET_IO_H

#include "transport/socket/socket.h"
#include "transport/socket/stamps.h"
#include "transport/socket/uring.h"

/* Three rows of an option table. */
#define WB_IO_OPTIONS                                                                              \
    {"io", WB_OPTION_CHOICE, "plain", "plain|uring", "ordinary system calls, or io_uring"},        \
        {"busy_poll_us", WB_OPTION_NUMBER, "0", NULL,                                              \
         "how long a receive polls the network card before it sleeps (SO_BUSY_POLL)"},             \
    {                                                                                              \
        "timestamps", WB_OPTION_CHOICE, "off", "off|kernel",                                       \
            "split each trip into sender, wire and receiver (SO_TIMESTAMPING)"                     \
    }

/* All zeros for the defaults. */
typedef struct wb_io_options {
    bool uring;
    bool stamped;
    int busy_poll_us;
} wb_io_options;

/* `values` are those of the three rows. WB_UNSUPPORTED for what cannot be had in this bench. */
wb_status wb_io_options_read(const wb_config *config, const wb_option_value *values,
                             wb_io_options *options);

/* Sets them on a new socket; an accepted one inherits them. WB_UNSUPPORTED when it is refused. */
wb_status wb_io_options_apply(wb_io_options options, int fd, wb_error *error);

/* Adds what is in force on that socket, after its traffic. It adds nothing for a default. */
void wb_io_options_describe(wb_io_options options, int fd, const wb_describer *describer);

/* A connected socket. */
typedef struct wb_io {
    wb_stamps stamps; /* with the descriptor */
    wb_uring *uring;  /* NULL under io=plain */
} wb_io;

/* send(), sendmsg() and sendmmsg() that never wait. */
static inline ssize_t wb_io_send(const wb_io *self, const void *bytes, size_t length)
{
    return self->uring == NULL ? send(self->stamps.fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL)
                               : wb_uring_send(self->uring, bytes, length);
}

static inline ssize_t wb_io_sendmsg(const wb_io *self, const struct msghdr *packet)
{
    return self->uring == NULL ? sendmsg(self->stamps.fd, packet, MSG_DONTWAIT | MSG_NOSIGNAL)
                               : wb_uring_sendmsg(self->uring, packet);
}

static inline int wb_io_sendmmsg(const wb_io *self, struct mmsghdr *packets, unsigned count)
{
    return self->uring == NULL
               ? sendmmsg(self->stamps.fd, packets, count, MSG_DONTWAIT | MSG_NOSIGNAL)
               : wb_uring_sendmmsg(self->uring, packets, count);
}

typedef struct wb_packet {
    wb_message content;
    size_t segment_bytes; /* under GRO, of each datagram in it; else its whole length */
} wb_packet;

/* Receives one packet and notes its stamp. Plain calls put it in `room`; io_uring lends a buffer of
 * its own until the next receive. When false, errno says why not. */
bool wb_io_receive(wb_io *self, struct iovec room, wb_packet *packet, int64_t timeout_ns);

#endif
