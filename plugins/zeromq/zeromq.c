/* `zeromq`: a DEALER socket at each end, over ipc or tcp. The responder binds. */
#include "common/plugin.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#define NS_PER_MS INT64_C(1000000)

enum { OPTION_PATH, OPTION_HIGH_WATER };
enum { PATH_AUTO, PATH_IPC, PATH_TCP };
enum { ROOM_WAIT_MS = 100 };

static const wb_option options[] = {
    [OPTION_PATH] = {"path", WB_OPTION_CHOICE, "auto", "auto|ipc|tcp",
                     "auto is ipc, or tcp when addresses are given"},
    [OPTION_HIGH_WATER] = {"high_water", WB_OPTION_NUMBER, "0", NULL,
                           "messages that a queue holds; 0 fits them to 16 MiB"}};

typedef struct endpoint {
    const wb_config *config;
    void *context;
    void *socket;
    zmq_msg_t received;
    int receive_timeout_ms; /* as the socket has it */
    int send_flags;
    bool over_tcp;
} endpoint;

static wb_status fail(const endpoint *self, const char *action)
{
    return plugin_fail(self->config, WB_FAILED, "cannot %s: %s", action, zmq_strerror(zmq_errno()));
}

static wb_status again_or_fail(const endpoint *self, const char *action)
{
    return zmq_errno() == EAGAIN || zmq_errno() == EINTR ? WB_AGAIN : fail(self, action);
}

static bool set(const endpoint *self, int option, int value)
{
    return zmq_setsockopt(self->socket, option, &value, sizeof value) == 0;
}

static int get(const endpoint *self, int option)
{
    int value = 0;
    zmq_getsockopt(self->socket, option, &value, &(size_t){sizeof value});
    return value;
}

static wb_status make_socket(endpoint *self)
{
    const wb_config *config = self->config;
    const double asked = config->options[OPTION_HIGH_WATER].number;
    if (asked > 1e6 || asked != (int)asked) {
        return plugin_fail(config, WB_BAD_INPUT, "high_water is a whole number, at most 1000000");
    }
    /* The default of 1,000 would queue gigabytes of large messages, and stall small ones. */
    const int high_water =
        asked > 0 ? (int)asked : (int)plugin_messages_in(config, 16 * PLUGIN_MIB, 4, 10000);
    self->context = zmq_ctx_new();
    self->socket = zmq_socket(self->context, ZMQ_DEALER);
    /* With ZMQ_IMMEDIATE the socket is writable only once the connection stands. */
    if (self->socket == NULL || !set(self, ZMQ_LINGER, 0) || !set(self, ZMQ_IMMEDIATE, 1) ||
        !set(self, ZMQ_SNDHWM, high_water) || !set(self, ZMQ_RCVHWM, high_water) ||
        !set(self, ZMQ_SNDTIMEO, ROOM_WAIT_MS) ||
        !set(self, ZMQ_IPV6, config->local_host != NULL && strchr(config->local_host, ':'))) {
        return fail(self, "make a socket");
    }
    return WB_OK;
}

static wb_status listen_for_peer(const endpoint *self, char address[WB_ADDRESS_MAX])
{
    const wb_config *config = self->config;
    const char *host = config->local_host != NULL ? config->local_host : "127.0.0.1";
    if (self->over_tcp) {
        snprintf(address, WB_ADDRESS_MAX, strchr(host, ':') ? "tcp://[%s]:*" : "tcp://%s:*", host);
    } else {
        snprintf(address, WB_ADDRESS_MAX, "ipc://%s/%s.zmq", config->scratch_dir, config->run_id);
    }
    if (zmq_bind(self->socket, address) != 0) {
        return plugin_fail(config, WB_FAILED, "cannot bind %s: %s", address,
                           zmq_strerror(zmq_errno()));
    }
    zmq_getsockopt(self->socket, ZMQ_LAST_ENDPOINT, address, &(size_t){WB_ADDRESS_MAX});
    return WB_OK;
}

static void zeromq_close(void *opened)
{
    endpoint *self = opened;
    zmq_msg_close(&self->received);
    zmq_close(self->socket);
    zmq_ctx_term(self->context);
    free(self);
}

static wb_status zeromq_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    const int path = (int)config->options[OPTION_PATH].number;
    if (path == PATH_IPC && config->local_host != NULL) {
        return plugin_fail(config, WB_UNSUPPORTED, "path=ipc cannot cross hosts");
    }
    plugin_keep_freed_memory();
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    self->config = config;
    self->over_tcp = path == PATH_TCP || config->local_host != NULL;
    self->send_flags = config->wait == WB_WAIT_BLOCK ? 0 : ZMQ_DONTWAIT;
    zmq_msg_init(&self->received);
    snprintf(address, WB_ADDRESS_MAX, "none");
    wb_status status = make_socket(self);
    if (status == WB_OK && config->role == WB_RESPONDER) {
        status = listen_for_peer(self, address);
    }
    if (status != WB_OK) {
        zeromq_close(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

static wb_status zeromq_connect(void *opened, const char *address)
{
    const endpoint *self = opened;
    if (self->config->role == WB_INITIATOR && zmq_connect(self->socket, address) != 0) {
        return fail(self, "connect");
    }
    return WB_OK;
}

static wb_status zeromq_ready(void *opened)
{
    return (get(opened, ZMQ_EVENTS) & ZMQ_POLLOUT) != 0 ? WB_OK : WB_AGAIN;
}

static wb_status zeromq_send(void *opened, const void *bytes, size_t length)
{
    const endpoint *self = opened;
    return zmq_send(self->socket, bytes, length, self->send_flags) >= 0
               ? WB_OK
               : again_or_fail(self, "send");
}

static wb_status zeromq_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    /* A blocking receive takes fewer system calls than zmq_poll() and a receive. */
    const int64_t whole_ms = (timeout_ns + NS_PER_MS - 1) / NS_PER_MS;
    const int timeout_ms = whole_ms < INT32_MAX ? (int)whole_ms : INT32_MAX;
    if (timeout_ms > 0 && timeout_ms != self->receive_timeout_ms) {
        set(self, ZMQ_RCVTIMEO, timeout_ms);
        self->receive_timeout_ms = timeout_ms;
    }
    if (zmq_msg_recv(&self->received, self->socket, timeout_ms > 0 ? 0 : ZMQ_DONTWAIT) < 0) {
        return again_or_fail(self, "receive");
    }
    *message = (wb_message){zmq_msg_data(&self->received), zmq_msg_size(&self->received)};
    return WB_OK;
}

static void zeromq_traits(void *opened, wb_traits *traits)
{
    const endpoint *self = opened;
    traits->medium = self->over_tcp ? WB_MEDIUM_TCP : WB_MEDIUM_UNIX_STREAM;
}

static void zeromq_describe(void *opened, const wb_describer *describer)
{
    const endpoint *self = opened;
    int major, minor, patch;
    zmq_version(&major, &minor, &patch);
    char version[40];
    snprintf(version, sizeof version, "%d.%d.%d", major, minor, patch);
    describer->text(describer->context, "library_version", version);
    describer->text(describer->context, "path", self->over_tcp ? "tcp" : "ipc");
    describer->number(describer->context, "high_water_messages", get(self, ZMQ_SNDHWM));
}

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "zeromq",
    .summary = "ZeroMQ: DEALER sockets over ipc or tcp",
    .flags = WB_OWN_THREADS | WB_CROSSES_HOSTS | WB_CAN_BLOCK,
    .medium = WB_MEDIUM_UNIX_STREAM,
    .max_payload_bytes = PLUGIN_MAX_PAYLOAD_BYTES,
    .no_send_reason = "zmq_send() only hands the message to ZeroMQ's I/O thread",
    .options = options,
    .option_count = PLUGIN_COUNT(options),
    .open = zeromq_open,
    .connect = zeromq_connect,
    .ready = zeromq_ready,
    .send = zeromq_send,
    .receive = zeromq_receive,
    .traits = zeromq_traits,
    .describe = zeromq_describe,
    .close = zeromq_close,
};
