/* `zeromq`: a DEALER socket at each end, over ipc or tcp. The responder binds, if it can be
 * reached. */
#include "zeromq/node.h"
#include "zeromq/socket.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NS_PER_MS INT64_C(1000000)

enum { ROOM_WAIT_MS = 100 };

typedef struct endpoint {
    zeromq_context context;
    void *socket;
    zmq_msg_t received;
    int receive_timeout_ms; /* as the socket has it */
    int send_flags;
} endpoint;

static bool binds(const wb_config *config)
{
    return config->struct_size < sizeof *config || config->opening == WB_OPENING_EITHER
               ? config->role == WB_RESPONDER
               : config->opening == WB_OPENING_ANSWERS;
}

static wb_status make_socket(endpoint *self, char address[WB_ADDRESS_MAX])
{
    const wb_config *config = self->context.config;
    self->socket = zeromq_make_socket(&self->context, ZMQ_DEALER, config->max_payload_bytes);
    /* With ZMQ_IMMEDIATE the socket is writable only once the connection stands. */
    if (self->socket == NULL || !zeromq_set(self->socket, ZMQ_IMMEDIATE, 1) ||
        !zeromq_set(self->socket, ZMQ_SNDTIMEO, ROOM_WAIT_MS)) {
        return zeromq_fail(&self->context, "make a socket");
    }
    snprintf(address, WB_ADDRESS_MAX, "none");
    return binds(config) ? zeromq_bind(&self->context, self->socket, config->run_id, address)
                         : WB_OK;
}

static void zeromq_close(void *opened)
{
    endpoint *self = opened;
    zmq_msg_close(&self->received);
    zmq_close(self->socket);
    zmq_ctx_term(self->context.handle);
    free(self);
}

static wb_status zeromq_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    self->send_flags = config->wait == WB_WAIT_BLOCK ? 0 : ZMQ_DONTWAIT;
    zmq_msg_init(&self->received);
    wb_status status = zeromq_start(&self->context, config);
    if (status == WB_OK) {
        status = make_socket(self, address);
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
    if (strcmp(address, "none") != 0 && zmq_connect(self->socket, address) != 0) {
        return zeromq_fail(&self->context, "connect");
    }
    return WB_OK;
}

static wb_status zeromq_ready(void *opened)
{
    const endpoint *self = opened;
    return (zeromq_get(self->socket, ZMQ_EVENTS) & ZMQ_POLLOUT) != 0 ? WB_OK : WB_AGAIN;
}

static wb_status zeromq_send(void *opened, const void *bytes, size_t length)
{
    const endpoint *self = opened;
    return zmq_send(self->socket, bytes, length, self->send_flags) >= 0
               ? WB_OK
               : zeromq_again_or_fail(&self->context, "send");
}

static wb_status zeromq_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    /* A blocking receive takes fewer system calls than zmq_poll() and a receive. */
    const int64_t whole_ms = (timeout_ns + NS_PER_MS - 1) / NS_PER_MS;
    const int timeout_ms = whole_ms < INT32_MAX ? (int)whole_ms : INT32_MAX;
    if (timeout_ms > 0 && timeout_ms != self->receive_timeout_ms) {
        zeromq_set(self->socket, ZMQ_RCVTIMEO, timeout_ms);
        self->receive_timeout_ms = timeout_ms;
    }
    if (zmq_msg_recv(&self->received, self->socket, timeout_ms > 0 ? 0 : ZMQ_DONTWAIT) < 0) {
        return zeromq_again_or_fail(&self->context, "receive");
    }
    *message = (wb_message){zmq_msg_data(&self->received), zmq_msg_size(&self->received)};
    return WB_OK;
}

static void zeromq_traits(void *opened, wb_traits *traits)
{
    const endpoint *self = opened;
    traits->medium = self->context.over_tcp ? WB_MEDIUM_TCP : WB_MEDIUM_UNIX_STREAM;
}

static void zeromq_describe(void *opened, const wb_describer *describer)
{
    const endpoint *self = opened;
    zeromq_describe_context(&self->context, describer);
    describer->number(describer->context, "high_water_messages",
                      zeromq_get(self->socket, ZMQ_SNDHWM));
}

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "zeromq",
    .summary = "ZeroMQ: DEALER sockets over ipc or tcp",
    .flags = WB_OWN_THREADS | WB_CROSSES_HOSTS | WB_CAN_BLOCK | WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_UNIX_STREAM,
    .max_payload_bytes = PLUGIN_MAX_PAYLOAD_BYTES,
    .no_send_reason = "zmq_send() only hands the message to ZeroMQ's I/O thread",
    .options = zeromq_options,
    .option_count = ZEROMQ_OPTIONS,
    .open = zeromq_open,
    .connect = zeromq_connect,
    .ready = zeromq_ready,
    .send = zeromq_send,
    .receive = zeromq_receive,
    .traits = zeromq_traits,
    .describe = zeromq_describe,
    .close = zeromq_close,
    .pubsub = &zeromq_pubsub,
};
