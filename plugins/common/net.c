#include "common/net.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool net_listens(const wb_config *config)
{
    return config->opening == WB_OPENING_EITHER ? config->role == WB_RESPONDER
                                                : config->opening == WB_OPENING_ANSWERS;
}

void net_format(const char *prefix, const net_place *place, char text[WB_ADDRESS_MAX])
{
    snprintf(text, WB_ADDRESS_MAX, strchr(place->host, ':') != NULL ? "%s[%s]:%u" : "%s%s:%u",
             prefix, place->host, place->port);
}

static bool parse_port(const char *digit, const char *end, unsigned *port)
{
    for (*port = 0; digit < end && *digit >= '0' && *digit <= '9' && *port <= UINT16_MAX; digit++) {
        *port = *port * 10 + (unsigned)(*digit - '0');
    }
    return digit == end && *port > 0 && *port <= UINT16_MAX;
}

bool net_parse(const char *text, size_t length, net_place *place)
{
    const char *const end = text + length;
    const char *host_end = memchr(text, ':', length);
    if (host_end == NULL || host_end != memrchr(text, ':', length)) {
        host_end = end;
    }
    const char *rest = host_end;
    if (length > 0 && text[0] == '[') {
        host_end = memchr(text++, ']', length);
        if (host_end == NULL) {
            return false;
        }
        rest = host_end + 1;
    }
    const size_t host_length = (size_t)(host_end - text);
    if (host_length == 0 || host_length >= sizeof place->host) {
        return false;
    }
    snprintf(place->host, sizeof place->host, "%.*s", (int)host_length, text);
    return strpbrk(place->host, " \t/,[]") == NULL &&
           (rest == end || (*rest == ':' && parse_port(rest + 1, end, &place->port)));
}

static struct addrinfo *resolve(const net_place *place, const char **cause)
{
    char port[12];
    snprintf(port, sizeof port, "%u", place->port);
    struct addrinfo *found = NULL;
    const int result =
        getaddrinfo(place->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    *cause = gai_strerror(result);
    return result == 0 ? found : NULL;
}

static int open_socket(const struct addrinfo *address)
{
    return socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int listen_at(net_place *place, const char **cause)
{
    struct addrinfo *address = resolve(place, cause);
    if (address == NULL) {
        return -1;
    }
    int fd = open_socket(address);
    /* The port is at the same place in both families. */
    const struct sockaddr_in *bound = (const void *)address->ai_addr;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, 1) == 0 &&
        getsockname(fd, address->ai_addr, &address->ai_addrlen) == 0) {
        place->port = ntohs(bound->sin_port);
    } else {
        *cause = strerror(errno);
        close(fd);
        fd = -1;
    }
    freeaddrinfo(address);
    return fd;
}

wb_status net_listen(const wb_config *config, net_place *place, int *listener)
{
    snprintf(place->host, sizeof place->host, "%s", net_local_host(config));
    const char *cause = "";
    for (place->port = config->first_port; place->port <= config->last_port; place->port++) {
        *listener = listen_at(place, &cause);
        if (*listener >= 0) {
            return WB_OK;
        }
    }
    return plugin_fail(config, WB_FAILED, "cannot listen on %s: %s", place->host, cause);
}

wb_status net_find_port(const wb_config *config, net_place *place)
{
    int listener = -1;
    const wb_status status = net_listen(config, place, &listener);
    if (status == WB_OK) {
        close(listener);
    }
    return status;
}

/* 0, or the error. */
static int join(int fd, const struct addrinfo *address, int timeout_ms)
{
    if (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS) {
        return errno;
    }
    int failure = ETIMEDOUT;
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, timeout_ms)) >
        0) {
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    }
    return failure;
}

int net_dial(const net_place *place, int timeout_ms, const char **cause)
{
    struct addrinfo *found = resolve(place, cause);
    if (found == NULL) {
        return -1;
    }
    int fd = -1;
    int failure = 0;
    for (const struct addrinfo *address = found; address != NULL && fd < 0 && failure != ETIMEDOUT;
         address = address->ai_next) {
        fd = open_socket(address);
        failure = fd < 0 ? errno : join(fd, address, timeout_ms);
        if (failure != 0 && fd >= 0) {
            close(fd);
            fd = -1;
        }
    }
    freeaddrinfo(found);
    *cause = strerror(failure);
    return fd;
}
