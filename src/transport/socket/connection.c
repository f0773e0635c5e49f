#include "transport/socket/connection.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { BACKLOG = 16 };

static bool is_called(const wb_config *config)
{
    return config->opening == WB_OPENING_EITHER ? config->role == WB_RESPONDER
                                                : config->opening == WB_OPENING_ANSWERS;
}

static wb_status choose_congestion(const wb_connection *self, const char *name)
{
    const wb_config *config = self->config;
    if (strcasecmp(name, "auto") == 0 ||
        setsockopt(self->fd, IPPROTO_TCP, TCP_CONGESTION, name, (socklen_t)strlen(name)) == 0) {
        return WB_OK;
    }
    return wb_fail(config->error, WB_UNSUPPORTED,
                   "the congestion control '%s' is not in net.ipv4.tcp_%s_congestion_control", name,
                   errno == EPERM ? "allowed" : "available");
}

wb_status wb_connection_open(wb_connection *self, const wb_connection_options *options,
                             char address[WB_ADDRESS_MAX])
{
    const wb_config *config = self->config;
    wb_address local;
    WB_TRY(wb_socket_local_address(config, options->ip, &local, config->error));
    WB_TRY(wb_socket_open_bound(&local, SOCK_STREAM | SOCK_NONBLOCK, &self->fd, config->error));
    /* An accepted socket inherits these. */
    wb_socket_set(self->fd, IPPROTO_TCP, TCP_NODELAY, 1);
    wb_socket_ask_buffer(self->fd, SO_RCVBUF, options->buffer_bytes);
    wb_socket_ask_buffer(self->fd, SO_SNDBUF, options->buffer_bytes);
    WB_TRY(choose_congestion(self, options->congestion));
    WB_TRY(wb_io_options_apply(options->io, self->fd, config->error));
    if (is_called(config) && listen(self->fd, BACKLOG) != 0) {
        return wb_fail_errno(config->error, WB_FAILED, "cannot listen for TCP");
    }
    memcpy(address, wb_address_format(&local).text, WB_ADDRESS_MAX);
    return WB_OK;
}

void wb_connection_close(wb_connection *self)
{
    if (self->fd >= 0) {
        /* Thousands of rounds would run short of ports. */
        if (self->config->role == WB_RESPONDER) {
            wb_socket_reset_on_close(self->fd);
        }
        close(self->fd);
    }
}

wb_status wb_connection_explain(const wb_connection *self, const char *verb)
{
    if (wb_socket_would_block()) {
        return WB_AGAIN;
    }
    const char *cause = strerror(errno);
    return wb_fail(self->config->error, WB_FAILED, "cannot %s %s: %s", verb,
                   wb_address_format(&self->peer).text, cause);
}

/* Asking again is how a connect() in progress tells its outcome. */
static wb_status call(wb_connection *self)
{
    if (connect(self->fd, &self->peer.any, self->peer.length) != 0 && errno != EISCONN) {
        return errno == EINPROGRESS || errno == EALREADY
                   ? WB_AGAIN
                   : wb_connection_explain(self, "connect to");
    }
    fcntl(self->fd, F_SETFL, 0);
    return WB_OK;
}

/* Takes the far end's connection and nobody else's. */
static wb_status answer(wb_connection *self)
{
    wb_address caller = {.length = sizeof caller.v6};
    const int fd = accept4(self->fd, &caller.any, &caller.length, SOCK_CLOEXEC);
    if (fd < 0) {
        return errno == ECONNABORTED ? WB_AGAIN : wb_connection_explain(self, "accept");
    }
    if (!wb_address_same_host(&caller, &self->peer) ||
        (self->config->opening == WB_OPENING_EITHER &&
         wb_address_port(&caller) != wb_address_port(&self->peer))) {
        close(fd);
        self->stray++;
        return WB_AGAIN;
    }
    close(self->fd);
    self->fd = fd;
    return WB_OK;
}

wb_status wb_connection_join(wb_connection *self)
{
    WB_TRY(is_called(self->config) ? answer(self) : call(self));
    self->joined = true;
    return WB_OK;
}
