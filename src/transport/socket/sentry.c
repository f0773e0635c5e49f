#include "transport/socket/sentry.h"

#include <unistd.h>

/* More than the smallest buffer holds, so only a flood gets there. */
enum { READS_PER_COUNT = 64 };

/* The port is open to sharing for this one call only, so that nobody else can join it. */
static wb_status share_port(int first_fd, const wb_address *address, int *fd, wb_error *error)
{
    WB_TRY(wb_socket_open(address->any.sa_family, SOCK_DGRAM, fd, error));
    wb_socket_set(*fd, SOL_SOCKET, SO_REUSEADDR, 1);
    wb_socket_set(first_fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (bind(*fd, &address->any, address->length) != 0) {
        const wb_status status =
            wb_fail_errno(error, WB_FAILED, "cannot bind a second socket to its own port");
        close(*fd);
        *fd = -1;
        return status;
    }
    wb_socket_set(first_fd, SOL_SOCKET, SO_REUSEADDR, 0);
    wb_socket_set(*fd, SOL_SOCKET, SO_REUSEADDR, 0);
    return WB_OK;
}

wb_status wb_sentry_open_socket(wb_sentry *sentry, wb_address *address, int *fd, wb_error *error)
{
    *sentry = WB_NO_SENTRY;
    /* The sentry binds first: the kernel's early demultiplexing tries only the latest socket. */
    WB_TRY(wb_socket_open_bound(address, SOCK_DGRAM, &sentry->fd, error));
    /* The kernel counts what does not fit, so the smallest buffer will do. */
    wb_socket_ask_buffer(sentry->fd, SO_RCVBUF, 1);
    const wb_status status = share_port(sentry->fd, address, fd, error);
    if (status != WB_OK) {
        wb_sentry_close(sentry);
    }
    return status;
}

uint64_t wb_sentry_count(wb_sentry *sentry)
{
    if (sentry->fd < 0) {
        return 0;
    }
    for (int reads = 0;
         reads < READS_PER_COUNT && recv(sentry->fd, &(char){0}, 1, MSG_DONTWAIT) >= 0; reads++) {
        sentry->taken++;
    }
    return sentry->taken + wb_socket_drops(sentry->fd);
}

void wb_sentry_close(wb_sentry *sentry)
{
    if (sentry->fd >= 0) {
        close(sentry->fd);
    }
    *sentry = WB_NO_SENTRY;
}
