#include "measure/floor/socket.h"

#include "base/clock.h"
#include "base/memory.h"

#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The kernel grants what its limit allows. */
static const int WANTED_BUFFER_BYTES = 4 << 20;
/* A socket's own timeout counts in scheduler ticks, so shorter waits go through ppoll. */
#define COARSE_NS (20 * WB_MS)

enum { ROOM_WAIT_MS = 100 };

typedef struct place {
    struct sockaddr_storage address;
    socklen_t length;
} place;

static wb_status find_ip(const char *host, const char *port, place *found, wb_error *error)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo *list;
    const int code = getaddrinfo(host, port, &hints, &list);
    if (code != 0) {
        return wb_fail(error, WB_FAILED, "%s: %s", host, gai_strerror(code));
    }
    memcpy(&found->address, list->ai_addr, list->ai_addrlen);
    found->length = list->ai_addrlen;
    freeaddrinfo(list);
    return WB_OK;
}

/* "@NAME", or "PORT HOST". */
static void write_address(const place *bound, char address[WB_ADDRESS_MAX])
{
    if (bound->address.ss_family == AF_UNIX) {
        const struct sockaddr_un *named = (const struct sockaddr_un *)&bound->address;
        snprintf(address, WB_ADDRESS_MAX, "@%s", named->sun_path + 1);
        return;
    }
    char host[128] = "";
    char port[8] = "";
    getnameinfo((const struct sockaddr *)&bound->address, bound->length, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(address, WB_ADDRESS_MAX, "%s %s", port, host);
}

wb_status wb_floor_socket_open(wb_floor_socket *self, const wb_config *config, bool ip, int type,
                               size_t buffer_bytes, char address[WB_ADDRESS_MAX])
{
    *self = (wb_floor_socket){.fd = -1,
                              .config = config,
                              .knock = wb_knock_of(config),
                              .buffer_bytes = buffer_bytes,
                              .buffer = wb_alloc_resident(buffer_bytes)};
    if (self->buffer == NULL) {
        return wb_fail_memory(config->error);
    }
    wb_address own = {.any.sa_family = AF_UNIX, .length = sizeof(sa_family_t)};
    if (ip) {
        WB_TRY(wb_socket_local_address(config, &(wb_option_value){0}, &own, config->error));
    }
    place bound = {.length = sizeof bound.address};
    WB_TRY(wb_socket_open_bound(&own, type, &self->fd, config->error));
    getsockname(self->fd, (struct sockaddr *)&bound.address, &bound.length);
    setsockopt(self->fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0}, sizeof(struct timeval));
    /* TCP sizes its own buffers, and does that better. */
    if (!ip || type == SOCK_DGRAM) {
        setsockopt(self->fd, SOL_SOCKET, SO_RCVBUF, &WANTED_BUFFER_BYTES, sizeof(int));
        setsockopt(self->fd, SOL_SOCKET, SO_SNDBUF, &WANTED_BUFFER_BYTES, sizeof(int));
    }
    write_address(&bound, address);
    return WB_OK;
}

wb_status wb_floor_socket_connect(const wb_floor_socket *self, const char *address)
{
    place far = {.address.ss_family = AF_UNIX};
    char port[8] = "";
    char host[128] = "";
    if (address[0] == '@') {
        struct sockaddr_un *named = (struct sockaddr_un *)&far.address;
        snprintf(named->sun_path + 1, sizeof named->sun_path - 1, "%s", address + 1);
        far.length = (socklen_t)(sizeof(sa_family_t) + 1 + strlen(named->sun_path + 1));
    } else {
        sscanf(address, "%7s %127s", port, host);
        WB_TRY(find_ip(host, port, &far, self->config->error));
    }
    if (connect(self->fd, (struct sockaddr *)&far.address, far.length) != 0) {
        return wb_fail_errno(self->config->error, WB_FAILED, "cannot connect to %s", address);
    }
    return WB_OK;
}

void wb_floor_socket_close(wb_floor_socket *self)
{
    if (self->fd >= 0) {
        close(self->fd);
    }
    free(self->buffer);
}

bool wb_floor_on_loopback(const wb_config *config)
{
    return config->peer_host == NULL || strcmp(config->peer_host, config->local_host) == 0;
}

int wb_floor_socket_wait_flags(wb_floor_socket *self, int64_t timeout_ns)
{
    if (timeout_ns == 0) {
        return MSG_DONTWAIT;
    }
    if (timeout_ns < COARSE_NS) {
        const struct timespec span = wb_timespec(timeout_ns);
        ppoll(&(struct pollfd){.fd = self->fd, .events = POLLIN}, 1, &span, NULL);
        return MSG_DONTWAIT;
    }
    if (self->timeout_ns == 0) {
        self->timeout_ns = COARSE_NS / 2;
        const struct timeval span = {.tv_usec = self->timeout_ns / WB_US};
        setsockopt(self->fd, SOL_SOCKET, SO_RCVTIMEO, &span, sizeof span);
    }
    return 0;
}

void wb_floor_socket_await_room(const wb_floor_socket *self)
{
    if (self->config->wait == WB_WAIT_BLOCK && self->config->pattern != WB_PATTERN_SEND) {
        poll(&(struct pollfd){.fd = self->fd, .events = POLLOUT}, 1, ROOM_WAIT_MS);
    }
}

wb_status wb_floor_socket_failure(const wb_floor_socket *self, const char *call)
{
    if (errno == EAGAIN || errno == EINTR || errno == ENOBUFS) {
        return WB_AGAIN;
    }
    return wb_fail_errno(self->config->error, WB_FAILED, "%s", call);
}
