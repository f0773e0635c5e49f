/* What every socket transport does with a descriptor. Sockets stay in blocking mode, so a call
 * that must not wait says MSG_DONTWAIT. */
#ifndef WB_TRANSPORT_SOCKET_SOCKET_H
#define WB_TRANSPORT_SOCKET_SOCKET_H

#include "base/clock.h"
#include "transport/socket/address.h"

#include <poll.h>
#include <sys/socket.h>

/* The longest that send() sleeps for room under WB_WAIT_BLOCK. */
#define WB_SEND_TIMEOUT_NS (100 * WB_MS)

/* The row of an option table that wb_socket_local_address() takes the value of. */
#define WB_IP_OPTION                                                                               \
    {                                                                                              \
        "ip", WB_OPTION_CHOICE, "4", "4|6", "IP version on loopback; --local-addr overrides it"    \
    }

/* Where an IP endpoint binds: the config's local host, or else loopback, and its ports. */
wb_status wb_socket_local_address(const wb_config *config, const wb_option_value *ip,
                                  wb_address *address, wb_error *error);

/* A socket of `type`, closed on exec. WB_UNSUPPORTED when the host lacks the family. */
wb_status wb_socket_open(int family, int type, int *fd, wb_error *error);

/* The same, bound to `address`, which then holds the port that the kernel chose. A socket file is
 * its owner's only. A port that is taken, or an address of another host, is WB_BAD_INPUT. */
wb_status wb_socket_open_bound(wb_address *address, int type, int *fd, wb_error *error);

/* Whether no interface of this host has that IP address. */
bool wb_socket_is_foreign(const wb_address *address);

/* A reset leaves no TCP port in TIME_WAIT. An accepted socket inherits it. */
void wb_socket_reset_on_close(int fd);

/* For datagram sockets, which never wait here. */
wb_status wb_socket_connect(int fd, const wb_address *peer, wb_error *error);

bool wb_socket_set(int fd, int level, int option, int value);

/* `option` is SO_RCVBUF or SO_SNDBUF. Asking for 0 leaves the default. The host's limit is never
 * overridden, even by root, so that a figure does not depend on who measured it. */
void wb_socket_ask_buffer(int fd, int option, size_t bytes);
/* What was granted, in the unit of the request and of net.core.rmem_max: half of what the kernel
 * sets aside for data and bookkeeping together. */
size_t wb_socket_buffer_bytes(int fd, int option);

/* The longest datagram that reaches a connected UDP socket's peer in one piece. */
size_t wb_socket_unfragmented_bytes(int fd, int family);

/* Packets that the kernel dropped at this socket, mostly for want of room. */
uint64_t wb_socket_drops(int fd);

/* Copies the data of a received packet's control message of that kind, if it has one. */
void wb_socket_find_control(struct msghdr *packet, int level, int type, void *data, size_t bytes);

/* Sleeps until one of poll()'s `events`, an error, a signal or the timeout. */
void wb_socket_wait(int fd, short events, int64_t timeout_ns);

/* Gets ready to receive for at most `timeout_ns`, and gives the flags for that call. A long wait
 * happens in the call itself, which saves a poll() and may give up early; a short one happens
 * here, because the socket's own timeout is only as fine as the scheduler's tick. */
int wb_socket_receive_flags(int fd, int64_t timeout_ns);

/* Whether errno only says "not now". */
static inline bool wb_socket_would_block(void)
{
    return errno == EAGAIN || errno == EINTR || errno == ENOBUFS;
}

/* Whether errno is the news, by ICMP, that an earlier datagram did not get there. */
static inline bool wb_socket_was_refused(void)
{
    return errno == ECONNREFUSED || errno == EHOSTUNREACH || errno == ENETUNREACH ||
           errno == EMSGSIZE;
}

/* Whether that news is of the path, which may well carry the next datagram. */
static inline bool wb_socket_path_faltered(void)
{
    return wb_socket_was_refused() && errno != ECONNREFUSED;
}

#endif
