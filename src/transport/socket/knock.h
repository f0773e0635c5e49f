/* How two UDP sockets meet when only one of them can be reached: the other knocks until it is
 * answered. That opens its NAT or firewall, and shows which port it was given there. */
#ifndef WB_TRANSPORT_SOCKET_KNOCK_H
#define WB_TRANSPORT_SOCKET_KNOCK_H

#include "transport/socket/socket.h"

/* A knock is shorter than any message, so one that comes late is told by its length. */
enum { WB_KNOCK_BYTES = 12 };

typedef struct wb_knock {
    wb_opening opening;
    char word[WB_KNOCK_BYTES];
    int64_t next_ns;
    int64_t pause_ns;
    bool met;
} wb_knock;

wb_knock wb_knock_of(const wb_config *config);

/* As a transport's ready(). The socket of an end that answers is not connected until this has said
 * WB_OK, and then it is to `peer`. No message is lost. */
wb_status wb_knock_meet(wb_knock *self, int fd, wb_address *peer, wb_error *error);

#endif
