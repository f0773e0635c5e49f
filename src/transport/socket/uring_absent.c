/* What a build without liburing has in place of uring.c. No ring opens, so the rest is never
 * called. */
#include "transport/socket/uring.h"

#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

wb_status wb_uring_open(wb_uring_config config, wb_uring **opened, wb_error *error)
{
    return wb_fail(error, WB_UNSUPPORTED,
                   "this build has no io_uring; install liburing-dev 2.3 or later, and rebuild");
}

void wb_uring_close(wb_uring *self)
{
}

wb_status wb_uring_attach(wb_uring *self, int fd, wb_error *error)
{
    abort();
}

ssize_t wb_uring_send(wb_uring *self, const void *bytes, size_t length)
{
    abort();
}

ssize_t wb_uring_sendmsg(wb_uring *self, const struct msghdr *packet)
{
    abort();
}

int wb_uring_sendmmsg(wb_uring *self, const struct mmsghdr *packets, unsigned count)
{
    abort();
}

ssize_t wb_uring_receive(wb_uring *self, const uint8_t **bytes, struct msghdr *control,
                         int64_t timeout_ns)
{
    abort();
}

bool wb_uring_holds_input(const wb_uring *self)
{
    abort();
}

int wb_uring_descriptor(const wb_uring *self)
{
    abort();
}

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
