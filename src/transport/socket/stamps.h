/* When a socket's messages left and arrived, by SO_TIMESTAMPING. */
#ifndef WB_TRANSPORT_SOCKET_STAMPS_H
#define WB_TRANSPORT_SOCKET_STAMPS_H

#include "base/error.h"

#include <stdbool.h>
#include <sys/socket.h>

/* Either is 0 when it was not taken. A card has a clock of its own, so its stamps can only be
 * compared with each other. */
typedef struct wb_stamp {
    int64_t kernel_ns; /* at the driver, on CLOCK_REALTIME */
    int64_t card_ns;
} wb_stamp;

/* The transport keeps this up to date, and the harness reads it. */
typedef struct wb_stamps {
    int fd;
    uint32_t sent;    /* datagrams, or bytes of a stream, that the transport has taken to send */
    wb_stamp arrived; /* of the latest packet that was read */
    bool followed;    /* that packet ends with a later message than the one on loan */
} wb_stamps;

typedef struct wb_departure {
    uint32_t sent; /* as wb_stamps had it once this message was taken */
    wb_stamp left;
} wb_departure;

enum { WB_DEPARTURES_AT_ONCE = 8 };

/* Has arrivals stamped. A card stamps only if its owner has switched that on: no interface is ever
 * reconfigured. WB_UNSUPPORTED when the kernel refuses. */
wb_status wb_stamps_enable(int fd, wb_error *error);

/* Has departures stamped too, on a socket that is connected and has sent no message yet. */
wb_status wb_stamps_start(wb_stamps *self, wb_error *error);

/* The stamp among a packet's control messages. */
wb_stamp wb_stamp_of(struct msghdr *packet);

/* Takes departures that the kernel has told of, and says how many. The two stamps of one message
 * come apart. Until all are taken, poll() does not sleep on the socket. */
size_t wb_stamps_take_departures(wb_stamps *self, wb_departure found[WB_DEPARTURES_AT_ONCE]);

#endif
