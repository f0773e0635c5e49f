/* `nng`: a PAIR socket at each end, over ipc or tcp. */
#include "nng/socket.h"

#include <nng/protocol/pair0/pair.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROOM_WAIT_MS = 100 };

typedef struct endpoint {
    const wb_config *config;
    sp_socket socket;
    nng_msg *lent;
    nng_duration receive_timeout_ms; /* as the socket has it */
} endpoint;

static void pair_close(void *opened)
{
    endpoint *self = opened;
    nng_msg_free(self->lent);
    nng_close(self->socket.handle);
    free(self);
}

static wb_status pair_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    self->config = config;
    snprintf(address, WB_ADDRESS_MAX, "none");
    wb_status status = sp_start(config);
    if (status == WB_OK) {
        status = sp_open(config, nng_pair0_open, config->max_payload_bytes, &self->socket);
    }
    if (status == WB_OK && net_listens(config)) {
        status = sp_listen(config, &self->socket, 0, address);
    }
    if (status != WB_OK) {
        pair_close(self);
        return status;
    }
    nng_socket_set_ms(self->socket.handle, NNG_OPT_SENDTIMEO, ROOM_WAIT_MS);
    *opened = self;
    return WB_OK;
}

static wb_status pair_connect(void *opened, const char *address)
{
    const endpoint *self = opened;
    return net_listens(self->config)
               ? WB_OK
               : sp_conclude(self->config, "dial",
                             nng_dial(self->socket.handle, address, NULL, NNG_FLAG_NONBLOCK));
}

static wb_status pair_ready(void *opened)
{
    return ((endpoint *)opened)->socket.peers > 0 ? WB_OK : WB_AGAIN;
}

static wb_status pair_send(void *opened, const void *bytes, size_t length)
{
    const endpoint *self = opened;
    const int flags = self->config->wait == WB_WAIT_BLOCK ? 0 : NNG_FLAG_NONBLOCK;
    return sp_conclude(self->config, "send",
                       nng_send(self->socket.handle, (void *)bytes, length, flags));
}

static wb_status pair_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    const nng_duration timeout_ms = timeout_ns < 1000 * PLUGIN_SECOND
                                        ? (nng_duration)((timeout_ns + 999999) / 1000000)
                                        : 1000000;
    if (timeout_ms > 0 && timeout_ms != self->receive_timeout_ms) {
        self->receive_timeout_ms = timeout_ms;
        nng_socket_set_ms(self->socket.handle, NNG_OPT_RECVTIMEO, timeout_ms);
    }
    return sp_receive(self->config, &self->socket, timeout_ms > 0 ? 0 : NNG_FLAG_NONBLOCK,
                      &self->lent, message);
}

static void pair_traits(void *opened, wb_traits *traits)
{
    traits->medium = sp_medium(((endpoint *)opened)->config);
}

static void pair_describe(void *opened, const wb_describer *describer)
{
    const endpoint *self = opened;
    int length = 0;
    nng_socket_get_int(self->socket.handle, NNG_OPT_SENDBUF, &length);
    describer->number(describer->context, "queue_messages", length);
    describer->text(describer->context, "reliability", "reliable");
    sp_describe(self->config, describer);
}

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "nng",
    .summary = "NNG: PAIR sockets over ipc or tcp",
    .flags = WB_OWN_THREADS | WB_CROSSES_HOSTS | WB_CAN_BLOCK | WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_UNIX_STREAM,
    .max_payload_bytes = PLUGIN_MAX_PAYLOAD_BYTES,
    .no_send_reason = "nng_send() may only queue the message for NNG's threads",
    .options = sp_options,
    .option_count = SP_OPTIONS,
    .open = pair_open,
    .connect = pair_connect,
    .ready = pair_ready,
    .send = pair_send,
    .receive = pair_receive,
    .traits = pair_traits,
    .describe = pair_describe,
    .close = pair_close,
    .pubsub = &sp_pubsub,
};
