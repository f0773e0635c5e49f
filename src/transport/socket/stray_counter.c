#include "transport/socket/stray_counter.h"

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

wb_status wb_stray_counter_open_socket(wb_stray_counter *counter, wb_address *address, int *fd,
                                       wb_error *error)
{
    *counter = WB_NO_STRAY_COUNTER;
    /* The counter binds first: the kernel's early demultiplexing tries only the latest socket. */
    WB_TRY(wb_socket_open_bound(address, SOCK_DGRAM, &counter->fd, error));
    /* The kernel counts what does not fit, so the smallest buffer will do. */
    wb_socket_ask_buffer(counter->fd, SO_RCVBUF, 1);
    const wb_status status = share_port(counter->fd, address, fd, error);
    if (status != WB_OK) {
        wb_stray_counter_close(counter);
    }
    return status;
}

wb_status wb_stray_counter_take_socket(wb_stray_counter *counter, const wb_address *own,
                                       const wb_address *sender, int *fd, wb_error *error)
{
    int connected_fd;
    WB_TRY(share_port(*fd, own, &connected_fd, error));
    if (connect(connected_fd, &sender->any, sender->length) != 0) {
        const wb_status status =
            wb_fail_errno(error, WB_FAILED, "cannot reach %s", wb_address_format(sender).text);
        close(connected_fd);
        return status;
    }
    wb_socket_ask_buffer(*fd, SO_RCVBUF, 1);
    *counter = (wb_stray_counter){.fd = *fd};
    wb_stray_counter_read(counter);
    counter->taken = 0;
    *fd = connected_fd;
    return WB_OK;
}

uint64_t wb_stray_counter_read(wb_stray_counter *counter)
{
    if (counter->fd < 0) {
        return 0;
    }
    for (int reads = 0;
         reads < READS_PER_COUNT && recv(counter->fd, &(char){0}, 1, MSG_DONTWAIT) >= 0; reads++) {
        counter->taken++;
    }
    return counter->taken + wb_socket_drops(counter->fd);
}

void wb_stray_counter_close(wb_stray_counter *counter)
{
    if (counter->fd >= 0) {
        close(counter->fd);
    }
    *counter = WB_NO_STRAY_COUNTER;
}
