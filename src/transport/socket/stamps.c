#include "transport/socket/stamps.h"

#include "transport/socket/socket.h"

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>
#include <stdalign.h>
#include <string.h>

enum {
    ARRIVALS = SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_RAW_HARDWARE |
               SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_RX_HARDWARE,
    DEPARTURES = SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_TX_HARDWARE |
                 SOF_TIMESTAMPING_OPT_TX_SWHW | SOF_TIMESTAMPING_OPT_ID |
                 SOF_TIMESTAMPING_OPT_TSONLY,
    NOTICE_BYTES = 192 /* the stamps, and an extended error with an IPv6 address */
};

static wb_status ask_for(int fd, int flags, wb_error *error)
{
    return wb_socket_set(fd, SOL_SOCKET, SO_TIMESTAMPING, flags)
               ? WB_OK
               : wb_fail_errno(error, WB_UNSUPPORTED, "the kernel refuses SO_TIMESTAMPING");
}

wb_status wb_stamps_enable(int fd, wb_error *error)
{
    return ask_for(fd, ARRIVALS, error);
}

wb_status wb_stamps_start(wb_stamps *self, wb_error *error)
{
    self->sent = 0;
    return ask_for(self->fd, ARRIVALS | DEPARTURES, error);
}

static int64_t ns_of(struct timespec time)
{
    return time.tv_sec * WB_SECOND + time.tv_nsec;
}

wb_stamp wb_stamp_of(struct msghdr *packet)
{
    struct scm_timestamping times = {0};
    wb_socket_find_control(packet, SOL_SOCKET, SCM_TIMESTAMPING, &times, sizeof times);
    return (wb_stamp){.kernel_ns = ns_of(times.ts[0]), .card_ns = ns_of(times.ts[2])};
}

size_t wb_stamps_take_departures(wb_stamps *self, wb_departure found[WB_DEPARTURES_AT_ONCE])
{
    alignas(struct cmsghdr) char controls[WB_DEPARTURES_AT_ONCE][NOTICE_BYTES];
    struct mmsghdr notices[WB_DEPARTURES_AT_ONCE];
    for (size_t at = 0; at < WB_DEPARTURES_AT_ONCE; at++) {
        notices[at] = (struct mmsghdr){
            .msg_hdr = {.msg_control = controls[at], .msg_controllen = NOTICE_BYTES}};
    }
    const int got =
        recvmmsg(self->fd, notices, WB_DEPARTURES_AT_ONCE, MSG_ERRQUEUE | MSG_DONTWAIT, NULL);
    size_t count = 0;
    for (int at = 0; at < got; at++) {
        struct msghdr *notice = &notices[at].msg_hdr;
        struct sock_extended_err about = {0};
        wb_socket_find_control(notice, SOL_IP, IP_RECVERR, &about, sizeof about);
        wb_socket_find_control(notice, SOL_IPV6, IPV6_RECVERR, &about, sizeof about);
        if (about.ee_origin != SO_EE_ORIGIN_TIMESTAMPING) {
            continue;
        }
        const uint32_t sent = about.ee_data + 1;
        /* Some kernels also count a datagram that they refused. */
        if ((int32_t)(sent - self->sent) > 0) {
            self->sent = sent;
        }
        found[count++] = (wb_departure){sent, wb_stamp_of(notice)};
    }
    return count;
}
