/* Counts what other senders send to the port of a connected UDP socket.
 *
 * The kernel gives a connected socket its far end's datagrams only, and keeps no count by port of
 * the others. A second, unconnected socket on that port gets them, so the timed path checks no
 * address. */
#ifndef WB_TRANSPORT_SOCKET_STRAY_COUNTER_H
#define WB_TRANSPORT_SOCKET_STRAY_COUNTER_H

#include "transport/socket/socket.h"

typedef struct wb_stray_counter {
    int fd;
    uint64_t taken;
} wb_stray_counter;

/* Stands for a socket that has no counter, and counts nothing. */
#define WB_NO_STRAY_COUNTER ((wb_stray_counter){.fd = -1})

/* As wb_socket_open_bound() for UDP. Until `*fd` is connected, a datagram may go to either. */
wb_status wb_stray_counter_open_socket(wb_stray_counter *counter, wb_address *address, int *fd,
                                       wb_error *error);

/* Gives `*fd`, which is bound to `own`, to the counter, and puts a socket there that is connected
 * to `sender`. What was waiting is dropped. After a failure nothing has changed. */
wb_status wb_stray_counter_take_socket(wb_stray_counter *counter, const wb_address *own,
                                       const wb_address *sender, int *fd, wb_error *error);

/* All so far. It takes system calls, so it is not for a timed loop. */
uint64_t wb_stray_counter_read(wb_stray_counter *counter);

/* Call it before the socket is closed, or the far end's datagrams would meet no refusal. */
void wb_stray_counter_close(wb_stray_counter *counter);

#endif
