/* What the datagram and the stream floors share: one connected socket. */
#ifndef WB_MEASURE_FLOOR_SOCKET_H
#define WB_MEASURE_FLOOR_SOCKET_H

#include "transport/socket/knock.h"

#include <stdbool.h>
#include <sys/types.h>

typedef struct wb_floor_socket {
    int fd;
    const wb_config *config;
    wb_knock knock;
    int64_t timeout_ns; /* the receive timeout that the socket has now */
    size_t buffer_bytes;
    uint8_t *buffer; /* resident */
} wb_floor_socket;

/* Binds a socket of `type` to an address of the kernel's choice: on the config's host if `ip`, else
 * in the abstract Unix namespace. Close it whatever this says. */
wb_status wb_floor_socket_open(wb_floor_socket *self, const wb_config *config, bool ip, int type,
                               size_t buffer_bytes, char address[WB_ADDRESS_MAX]);
wb_status wb_floor_socket_connect(const wb_floor_socket *self, const char *address);
void wb_floor_socket_close(wb_floor_socket *self);

/* Whether both ends are on this host, so that no real link lies between them. */
bool wb_floor_on_loopback(const wb_config *config);

/* The flags with which a receive waits as long as `timeout_ns`. */
int wb_floor_socket_wait_flags(wb_floor_socket *self, int64_t timeout_ns);
/* Sleeps a while for room to send, if this end blocks. */
void wb_floor_socket_await_room(const wb_floor_socket *self);
/* After a call that failed: WB_AGAIN if it is worth repeating. */
wb_status wb_floor_socket_failure(const wb_floor_socket *self, const char *call);

#endif
