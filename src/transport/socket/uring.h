/* One connected socket, read and written through io_uring: a registered file, and one multishot
 * receive that fills provided buffers. The calls stand in for the system calls of the same names
 * with MSG_DONTWAIT, so a failure gives -1 and sets errno. Only the thread that opened it may use
 * it. */
#ifndef WB_TRANSPORT_SOCKET_URING_H
#define WB_TRANSPORT_SOCKET_URING_H

#include "base/error.h"

#include <stdbool.h>
#include <sys/socket.h>

/* Room for the control messages of one packet: its timestamps and its GRO segment size. */
enum { WB_CONTROL_BYTES = 112 };

typedef struct wb_uring wb_uring;

typedef struct wb_uring_config {
    size_t packet_bytes; /* the most that one receive gives */
    uint32_t batch;      /* the most packets in one wb_uring_sendmmsg() */
    bool with_control;   /* whether a receive gives control messages */
} wb_uring_config;

/* WB_UNSUPPORTED when the build, the kernel or the user's rights do not allow it. */
wb_status wb_uring_open(wb_uring_config config, wb_uring **opened, wb_error *error);
/* Gives it its socket, once, before any traffic. */
wb_status wb_uring_attach(wb_uring *self, int fd, wb_error *error);
/* Lets go of the socket. Takes NULL. */
void wb_uring_close(wb_uring *self);

/* The kernel is done with the bytes on return. */
ssize_t wb_uring_send(wb_uring *self, const void *bytes, size_t length);
ssize_t wb_uring_sendmsg(wb_uring *self, const struct msghdr *packet);
int wb_uring_sendmmsg(wb_uring *self, const struct mmsghdr *packets, unsigned count);

/* Lends what arrived next, until the next receive, and points `control` at its control messages.
 * With a timeout of 0 and nothing there, it makes no system call. */
ssize_t wb_uring_receive(wb_uring *self, const uint8_t **bytes, struct msghdr *control,
                         int64_t timeout_ns);

/* Whether input has already left the socket, so that polling the socket would not show it. */
bool wb_uring_holds_input(const wb_uring *self);
/* poll() finds it readable once a receive that gave EAGAIN has more to give. */
int wb_uring_descriptor(const wb_uring *self);

#endif
