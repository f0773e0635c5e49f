/* The UDP sockets of a participant. Runs of equal datagrams leave as one packet (GSO) and may
 * arrive as one (GRO). */
#ifndef WB_TRANSPORT_RTPS_PORT_H
#define WB_TRANSPORT_RTPS_PORT_H

#include "protocol/rtps/outbox.h"
#include "transport/socket/datagram.h"

typedef struct wb_rtps_port_config {
    wb_address local;
    size_t buffer_bytes;
    wb_offload offload;
    double loss; /* the share of outgoing datagrams to drop on purpose */
    uint64_t seed;
    bool outlasts_outages; /* a peer that cannot be reached is loss, and no failure */
    wb_error *error;
} wb_rtps_port_config;

/* What one read gave: datagrams of `segment_bytes`, of which the last may be shorter. */
typedef struct wb_rtps_packet {
    const uint8_t *bytes;
    size_t length;
    size_t segment_bytes;
} wb_rtps_packet;

typedef struct wb_rtps_port wb_rtps_port;

/* WB_BAD_INPUT when the address is taken or is not this host's. */
wb_status wb_rtps_port_open(const wb_rtps_port_config *config, wb_rtps_port **opened);
/* NULL is allowed. */
void wb_rtps_port_close(wb_rtps_port *port);

/* Settles the offload, now that the path is known; with several peers, call it for each.
 * Without `bulk`, datagrams come one at a time
 * and none is needed. WB_UNSUPPORTED when GSO was demanded and cannot be had. */
wb_status wb_rtps_port_connect(wb_rtps_port *port, const wb_address *peer, size_t datagram_bytes,
                               bool bulk);

/* Data will go there, so it gets the connected socket, which saves a route look-up per send. */
void wb_rtps_port_set_data_peer(wb_rtps_port *port, const wb_rtps_locator *locator);

/* From now on it reads only what comes from where the last packet did, which saves the kernel a
 * route look-up for each datagram. The rest is counted as stray. A second call does nothing. */
wb_status wb_rtps_port_keep_to_sender(wb_rtps_port *port);

/* Its sends wait for room in this host's queue, but never for the peer. */
wb_rtps_sink wb_rtps_port_sink(wb_rtps_port *port);

/* WB_FAILED once a send has failed for good. */
wb_status wb_rtps_port_check(const wb_rtps_port *port);

/* Lends the next packet until the next read. It waits for at most `timeout_ns`, and not much more
 * than `due_in_ns`; WB_AGAIN may come earlier. It starts with the check above. */
wb_status wb_rtps_port_read(wb_rtps_port *port, int64_t timeout_ns, int64_t due_in_ns,
                            wb_rtps_packet *packet);

/* The socket at the port's address, for a caller that does its own reading. */
int wb_rtps_port_fd(const wb_rtps_port *port);
const wb_address *wb_rtps_port_address(const wb_rtps_port *port);
/* The receive buffer that was granted. */
size_t wb_rtps_port_buffer_bytes(const wb_rtps_port *port);
void wb_rtps_port_describe(const wb_rtps_port *port, const wb_describer *describer);
/* Datagrams that wb_rtps_port_keep_to_sender() has kept out. */
uint64_t wb_rtps_port_strays(wb_rtps_port *port);

/* The longest UDP payload that the interface with that address sends in one packet, or SIZE_MAX
 * when that is not known. */
size_t wb_rtps_interface_datagram_bytes(const wb_address *local);

wb_rtps_locator wb_rtps_locator_of(const wb_address *address);

/* Where the kernel says that a packet is a run of datagrams. */
typedef struct wb_rtps_segment_note {
    _Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int))];
} wb_rtps_segment_note;

/* The packet of `length` bytes that a message with one buffer and such a note has received. */
wb_rtps_packet wb_rtps_packet_of(const struct msghdr *message, size_t length);

#endif
