/* Batches under both of Linux's rules for the length of a GSO packet. This program replaces the C
 * library's sending calls, to put the older rule in front of the real kernel. */
#include "transport/rtps/port.h"
#include "unit.h"

#include <netinet/udp.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DATAGRAMS = 64 };

static wb_error error;
static size_t counted_header_bytes;
static size_t packets_sent;

static bool refuses(size_t length, size_t segment_bytes)
{
    errno = EINVAL;
    return segment_bytes > 0 && length + counted_header_bytes > 64 * segment_bytes;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t sendto(int fd, const void *bytes, size_t length, int flags, __CONST_SOCKADDR_ARG to,
               socklen_t to_length)
{
    int segment_bytes = 0;
    getsockopt(fd, SOL_UDP, UDP_SEGMENT, &segment_bytes, &(socklen_t){sizeof segment_bytes});
    return refuses(length, (size_t)segment_bytes)
               ? -1
               : syscall(SYS_sendto, fd, bytes, length, flags, to.__sockaddr__, to_length);
}

int sendmmsg(int fd, struct mmsghdr *packets, unsigned count, int flags)
{
    (void)count;
    const struct msghdr *first = &packets->msg_hdr;
    uint16_t segment_bytes = 0;
    if (CMSG_FIRSTHDR(first) != NULL) {
        memcpy(&segment_bytes, CMSG_DATA(CMSG_FIRSTHDR(first)), sizeof segment_bytes);
    }
    size_t length = 0;
    for (size_t at = 0; at < first->msg_iovlen; at++) {
        length += first->msg_iov[at].iov_len;
    }
    packets_sent++;
    return refuses(length, segment_bytes) ? -1 : (int)syscall(SYS_sendmmsg, fd, packets, 1, flags);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static uint8_t payload[1000];

static void send_batch(const wb_address *local, const wb_address *to, uint32_t length)
{
    const wb_datagram_config config = {.local = *local,
                                       .max_bytes = length,
                                       .batch = DATAGRAMS,
                                       .offload = WB_OFFLOAD_GSO,
                                       .error = &error};
    wb_datagram *channel = NULL;
    char address[WB_ADDRESS_MAX];
    assert_ok(wb_datagram_open(&config, &channel, address));
    assert_ok(wb_datagram_connect(channel, wb_address_format(to).text));
    for (int at = 0; at < DATAGRAMS; at++) {
        assert_ok(wb_datagram_send(channel, payload, length));
    }
    wb_datagram_close(channel);
}

static void send_rtps_burst(const wb_address *local, const wb_address *to, uint32_t length)
{
    const wb_rtps_port_config config = {
        .local = *local, .offload = WB_OFFLOAD_GSO, .error = &error};
    wb_rtps_port *port = NULL;
    assert_ok(wb_rtps_port_open(&config, &port));
    assert_ok(wb_rtps_port_connect(port, to, length, true));
    wb_rtps_datagram datagrams[DATAGRAMS];
    struct iovec parts[DATAGRAMS];
    for (int at = 0; at < DATAGRAMS; at++) {
        datagrams[at] = (wb_rtps_datagram){.parts = 1, .bytes = length};
        parts[at] = (struct iovec){payload, length};
    }
    const wb_rtps_locator locator = wb_rtps_locator_of(to);
    const wb_rtps_sink sink = wb_rtps_port_sink(port);
    sink.send(sink.context, &(wb_rtps_burst){&locator, datagrams, DATAGRAMS, parts});
    wb_rtps_port_close(port);
}

static void assert_all_arrive_in(size_t packets)
{
    void (*const senders[])(const wb_address *, const wb_address *, uint32_t) = {send_batch,
                                                                                 send_rtps_burst};
    static const uint32_t lengths[] = {16, 32, 48, sizeof payload};
    wb_address local;
    assert_ok(wb_address_parse("127.0.0.1:0", AF_INET, &local, &error));
    wb_address reader = local;
    int fd;
    assert_ok(wb_socket_open_bound(&reader, SOCK_DGRAM, &fd, &error));
    for (size_t sender = 0; sender < WB_COUNT(senders); sender++) {
        for (size_t size = 0; size < WB_COUNT(lengths); size++) {
            packets_sent = 0;
            senders[sender](&local, &reader, lengths[size]);
            assert_int_equal(packets_sent, packets);
            for (int at = 0; at < DATAGRAMS; at++) {
                wb_socket_wait(fd, POLLIN, 30 * WB_SECOND);
                assert_int_equal(recv(fd, NULL, 0, MSG_DONTWAIT | MSG_TRUNC), lengths[size]);
            }
        }
    }
    close(fd);
}

TEST(a_kernel_that_counts_the_headers_gets_packets_that_it_takes)
{
    counted_header_bytes = 48; /* IPv6's, which are the longer */
    assert_all_arrive_in(2);
}

TEST(a_newer_kernel_gets_all_64_in_one_packet)
{
    counted_header_bytes = 0;
    assert_all_arrive_in(1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_that_counts_the_headers_gets_packets_that_it_takes),
        cmocka_unit_test(a_newer_kernel_gets_all_64_in_one_packet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
