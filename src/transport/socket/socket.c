#include "transport/socket/socket.h"

#include "base/numbers.h"
#include "base/random.h"

#include <limits.h>
#include <linux/sock_diag.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_TIMEOUT_NS (20 * WB_MS)
#define LONGEST_TICK_NS (10 * WB_MS)

wb_status wb_socket_local_address(const wb_config *config, const wb_option_value *ip,
                                  wb_address *address, wb_error *error)
{
    const char *loopback = ip->number > 0 ? "::1" : "127.0.0.1";
    WB_TRY(wb_address_resolve(config->local_host != NULL ? config->local_host : loopback, 0,
                              AF_UNSPEC, address, error));
    address->first_port = config->first_port;
    address->last_port = config->last_port;
    return WB_OK;
}

wb_status wb_socket_open(int family, int type, int *fd, wb_error *error)
{
    *fd = socket(family, type | SOCK_CLOEXEC, 0);
    if (*fd < 0) {
        return errno == EAFNOSUPPORT && family == AF_INET6
                   ? wb_fail(error, WB_UNSUPPORTED, "this host has no IPv6")
                   : wb_fail_errno(error, WB_FAILED, "cannot open a socket");
    }
    const struct timeval timeout = {.tv_usec = OWN_TIMEOUT_NS / WB_US};
    setsockopt(*fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    return WB_OK;
}

static wb_status explain_bind(const wb_address *address, wb_error *error)
{
    const int cause = errno;
    const wb_address_text name = wb_address_format(address);
    if (cause == EADDRINUSE && address->first_port > 0) {
        return wb_fail(error, WB_FAILED, "every port from %u to %u is in use; widen --ports",
                       address->first_port, address->last_port);
    }
    if (cause == EADDRINUSE) {
        return wb_fail(error, WB_BAD_INPUT,
                       "cannot bind %s: it is already in use; choose another port, or find its "
                       "owner with `ss -anp`",
                       name.text);
    }
    if (cause == EADDRNOTAVAIL && address->any.sa_family == AF_INET6 &&
        IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr)) {
        return wb_fail(error, WB_UNSUPPORTED, "this host has no IPv6 on loopback");
    }
    if (cause == EADDRNOTAVAIL) {
        return wb_fail(error, WB_BAD_INPUT,
                       "cannot bind %s: it is not an address of this host; `ip address` lists them",
                       name.text);
    }
    errno = cause;
    return wb_fail_errno(error, cause == EACCES ? WB_BAD_INPUT : WB_FAILED, "cannot bind %s",
                         name.text);
}

/* The search starts anywhere, so that a round seldom gets the late packets of the one before. */
static bool bind_in_range(int fd, wb_address *address)
{
    if (address->first_port == 0 || wb_address_port(address) != 0) {
        return bind(fd, &address->any, address->length) == 0;
    }
    const uint64_t count = (uint64_t)address->last_port - address->first_port + 1;
    const uint64_t start = wb_random_seed() % count;
    errno = EADDRINUSE;
    for (uint64_t tried = 0; tried < count && errno == EADDRINUSE; tried++) {
        wb_address_set_port(address, (uint16_t)(address->first_port + (start + tried) % count));
        if (bind(fd, &address->any, address->length) == 0) {
            return true;
        }
    }
    return false;
}

wb_status wb_socket_open_bound(wb_address *address, int type, int *fd, wb_error *error)
{
    WB_TRY(wb_socket_open(address->any.sa_family, type, fd, error));
    /* Linux gives a socket file the mode that the socket had when it was bound. */
    fchmod(*fd, S_IRUSR | S_IWUSR);
    if ((type & ~SOCK_NONBLOCK) == SOCK_STREAM && address->first_port > 0) {
        wb_socket_reset_on_close(*fd);
    }
    if (!bind_in_range(*fd, address)) {
        const wb_status status = explain_bind(address, error);
        close(*fd);
        *fd = -1;
        return status;
    }
    if (address->any.sa_family != AF_UNIX) {
        getsockname(*fd, &address->any, &address->length);
    }
    return WB_OK;
}

bool wb_socket_is_foreign(const wb_address *address)
{
    wb_address any_port = *address;
    wb_address_set_port(&any_port, 0);
    const int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return false;
    }
    const bool foreign = bind(fd, &any_port.any, any_port.length) != 0 && errno == EADDRNOTAVAIL;
    close(fd);
    return foreign;
}

void wb_socket_reset_on_close(int fd)
{
    const struct linger reset = {.l_onoff = 1};
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
}

wb_status wb_socket_connect(int fd, const wb_address *peer, wb_error *error)
{
    const wb_address_text name = wb_address_format(peer);
    return connect(fd, &peer->any, peer->length) == 0
               ? WB_OK
               : wb_fail_errno(error, WB_FAILED, "cannot reach %s", name.text);
}

bool wb_socket_set(int fd, int level, int option, int value)
{
    return setsockopt(fd, level, option, &value, sizeof value) == 0;
}

void wb_socket_ask_buffer(int fd, int option, size_t bytes)
{
    if (bytes > 0) {
        wb_socket_set(fd, SOL_SOCKET, option, (int)WB_MIN(bytes, INT_MAX / 2));
    }
}

size_t wb_socket_buffer_bytes(int fd, int option)
{
    int doubled = 0;
    getsockopt(fd, SOL_SOCKET, option, &doubled, &(socklen_t){sizeof doubled});
    return (size_t)doubled / 2;
}

size_t wb_socket_unfragmented_bytes(int fd, int family)
{
    enum { IPV4_UDP_HEADERS = 28, IPV6_UDP_HEADERS = 48 };
    const bool v6 = family == AF_INET6;
    int mtu = 0;
    getsockopt(fd, v6 ? SOL_IPV6 : SOL_IP, v6 ? IPV6_MTU : IP_MTU, &mtu, &(socklen_t){sizeof mtu});
    return (size_t)WB_MAX(mtu - (v6 ? IPV6_UDP_HEADERS : IPV4_UDP_HEADERS), 0);
}

uint64_t wb_socket_drops(int fd)
{
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory});
    return memory[SK_MEMINFO_DROPS];
}

void wb_socket_find_control(struct msghdr *packet, int level, int type, void *data, size_t bytes)
{
    for (struct cmsghdr *control = CMSG_FIRSTHDR(packet); control != NULL;
         control = CMSG_NXTHDR(packet, control)) {
        if (control->cmsg_level == level && control->cmsg_type == type &&
            control->cmsg_len >= CMSG_LEN(bytes)) {
            memcpy(data, CMSG_DATA(control), bytes);
        }
    }
}

void wb_socket_wait(int fd, short events, int64_t timeout_ns)
{
    const struct timespec timeout = wb_timespec(WB_MAX(timeout_ns, 0));
    ppoll(&(struct pollfd){.fd = fd, .events = events}, 1, &timeout, NULL);
}

int wb_socket_receive_flags(int fd, int64_t timeout_ns)
{
    if (timeout_ns >= OWN_TIMEOUT_NS + LONGEST_TICK_NS) {
        return 0;
    }
    if (timeout_ns > 0) {
        wb_socket_wait(fd, POLLIN, timeout_ns);
    }
    return MSG_DONTWAIT;
}
