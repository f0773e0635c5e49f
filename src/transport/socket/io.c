#include "transport/socket/io.h"

#include <math.h>
#include <netinet/udp.h>
#include <stdalign.h>

enum { OPTION_IO, OPTION_BUSY_POLL, OPTION_TIMESTAMPS };
enum { MOST_BUSY_POLL_US = 1000000 };

wb_status wb_io_options_read(const wb_config *config, const wb_option_value *values,
                             wb_io_options *options)
{
    wb_error *error = config->error;
    const double busy_poll_us = values[OPTION_BUSY_POLL].number;
    if (busy_poll_us > MOST_BUSY_POLL_US || busy_poll_us != floor(busy_poll_us)) {
        return wb_fail(error, WB_BAD_INPUT, "busy_poll_us is a whole number from 0 to %d, not %s",
                       MOST_BUSY_POLL_US, values[OPTION_BUSY_POLL].text);
    }
    *options = (wb_io_options){.uring = values[OPTION_IO].number > 0,
                               .stamped = values[OPTION_TIMESTAMPS].number > 0,
                               .busy_poll_us = (int)busy_poll_us};
    if (options->uring && options->busy_poll_us > 0) {
        return wb_fail(error, WB_UNSUPPORTED,
                       "busy_poll_us needs io=plain: io_uring does not wait in the socket");
    }
    if (options->stamped && config->pattern != WB_PATTERN_RTT && config->rate_hz == 0) {
        return wb_fail(error, WB_UNSUPPORTED,
                       "timestamps=kernel splits the trips of rtt, and of stream with --rate");
    }
    if (options->stamped && config->batch > 1) {
        return wb_fail(error, WB_UNSUPPORTED,
                       "timestamps=kernel needs a call for each message, so no --batch");
    }
    return WB_OK;
}

wb_status wb_io_options_apply(wb_io_options options, int fd, wb_error *error)
{
    if (options.busy_poll_us > 0 &&
        !wb_socket_set(fd, SOL_SOCKET, SO_BUSY_POLL, options.busy_poll_us)) {
        return errno == EPERM
                   ? wb_fail(error, WB_UNSUPPORTED,
                             "this kernel grants busy_poll_us only with CAP_NET_ADMIN, or up to "
                             "net.core.busy_read")
                   : wb_fail_errno(error, WB_UNSUPPORTED, "the kernel refuses SO_BUSY_POLL");
    }
    return options.stamped ? wb_stamps_enable(fd, error) : WB_OK;
}

static int value_of(int fd, int option)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

void wb_io_options_describe(wb_io_options options, int fd, const wb_describer *describer)
{
    void *context = describer->context;
    if (options.uring) {
        describer->text(context, "io", "uring");
    }
    if (options.stamped) {
        describer->text(context, "timestamps", "kernel");
    }
    if (options.busy_poll_us == 0) {
        return;
    }
    describer->number(context, "busy_poll_us", value_of(fd, SO_BUSY_POLL));
    if (value_of(fd, SO_INCOMING_NAPI_ID) == 0) {
        describer->text(context, "warning_ignored",
                        "busy_poll_us had nothing to poll: the packets came through no card's "
                        "receive queue, as on loopback");
    }
}

bool wb_io_receive(wb_io *self, struct iovec room, wb_packet *packet, int64_t timeout_ns)
{
    alignas(struct cmsghdr) char control[WB_CONTROL_BYTES];
    struct msghdr header = {.msg_iov = &room,
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    const uint8_t *bytes = room.iov_base;
    const int fd = self->stamps.fd;
    const ssize_t length = self->uring != NULL
                               ? wb_uring_receive(self->uring, &bytes, &header, timeout_ns)
                               : recvmsg(fd, &header, wb_socket_receive_flags(fd, timeout_ns));
    if (length < 0) {
        return false;
    }
    int segment_bytes = 0;
    wb_socket_find_control(&header, SOL_UDP, UDP_GRO, &segment_bytes, sizeof segment_bytes);
    self->stamps.arrived = wb_stamp_of(&header);
    *packet = (wb_packet){{bytes, (size_t)length},
                          segment_bytes > 0 ? (size_t)segment_bytes : (size_t)length};
    return true;
}
