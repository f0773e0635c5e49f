/* One end of a connected pair of datagram sockets, UDP or Unix, with or without batching.
 *
 * The functions that take `void *channel` have the signatures and the contracts of the
 * operations in wb_transport, so a table can name them directly. */
#ifndef WB_TRANSPORT_SOCKET_DATAGRAM_H
#define WB_TRANSPORT_SOCKET_DATAGRAM_H

#include "transport/socket/io.h"
#include "transport/socket/knock.h"

/* How a batch crosses the system call. */
typedef enum wb_offload {
    WB_OFFLOAD_AUTO, /* GSO where it can be had, else mmsg */
    WB_OFFLOAD_GSO,  /* one packet through the stack, with GRO at the receiver */
    WB_OFFLOAD_MMSG, /* sendmmsg and recvmmsg */
    WB_OFFLOAD_OFF   /* one call for each datagram, which is all that a batch of 1 can be */
} wb_offload;

#define WB_OFFLOAD_NAMES "auto|gso|mmsg|off"

/* Rows of an option table. */
#define WB_OFFLOAD_OPTION                                                                          \
    {                                                                                              \
        "offload", WB_OPTION_CHOICE, "auto", WB_OFFLOAD_NAMES,                                     \
            "how --batch is carried: GSO with GRO, sendmmsg with recvmmsg, or one call each"       \
    }
#define WB_BUFFER_OPTION                                                                           \
    {                                                                                              \
        "buffer", WB_OPTION_SIZE, "4MiB", NULL,                                                    \
            "socket buffers to ask for, within the host's limits; 0 keeps the default"             \
    }

typedef struct wb_datagram_config {
    wb_address local;
    wb_knock knock;
    size_t min_bytes; /* what arrives shorter or longer is dropped, and counted as stray */
    size_t max_bytes;
    size_t buffer_bytes;
    uint32_t batch;
    wb_offload offload;
    wb_io_options io;
    bool sleeps_for_room; /* in a send, for up to WB_SEND_TIMEOUT_NS */
    const char *ignored;  /* optional: the warning about a setting that a pair has no use for */
    wb_error *error;
} wb_datagram_config;

typedef struct wb_datagram wb_datagram;

/* All that a transport's config decides; the caller adds `local`, the buffer and the offload. */
wb_datagram_config wb_datagram_config_from(const wb_config *config);

wb_status wb_datagram_open(const wb_datagram_config *config, wb_datagram **opened,
                           char address[WB_ADDRESS_MAX]);
/* From here on the kernel admits the far end only. What came earlier is thrown away as stray, so
 * both ends connect before either sends. WB_UNSUPPORTED when GSO or io_uring was demanded and
 * cannot be had. */
wb_status wb_datagram_connect(void *channel, const char *address);
wb_status wb_datagram_ready(void *channel);
/* Also removes the socket file, if there is one. NULL is allowed. */
void wb_datagram_close(void *channel);

wb_status wb_datagram_send(void *channel, const void *bytes, size_t length);
wb_status wb_datagram_flush(void *channel);
/* A send for those who build the datagram in place. After WB_AGAIN from either, start over. */
wb_status wb_datagram_claim(wb_datagram *channel, size_t length, uint8_t **bytes);
wb_status wb_datagram_commit(wb_datagram *channel, size_t length);

wb_status wb_datagram_receive(void *channel, wb_message *message, int64_t timeout_ns);

/* How many of the longest datagrams the receive buffer is sure to hold; at least 1. */
uint32_t wb_datagram_window(const wb_datagram *channel);
int wb_datagram_fd(const wb_datagram *channel);
/* NULL unless the config asked for timestamps. */
wb_stamps *wb_datagram_stamps(wb_datagram *channel);
/* Datagrams of an impossible length, those that came too early and, for UDP, other senders'. */
uint64_t wb_datagram_strays(wb_datagram *channel);
/* What is in force: "gso+gro", "mmsg" or "off". */
const char *wb_datagram_offload_name(const wb_datagram *channel);
void wb_datagram_describe(void *channel, const wb_describer *describer);

#endif
