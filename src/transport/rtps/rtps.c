/* `rtps`: each message is the octets of a KeyedSeq sample, on one topic for each direction. */
#include "base/payload.h"
#include "transport/builtin.h"
#include "transport/rtps/node.h"
#include "transport/rtps/pubsub.h"

#include <stdio.h>
#include <stdlib.h>

/* Bounds how long one call can be kept by a peer that does not pause. */
enum { MOST_PACKETS_PER_CALL = 256 };

typedef struct endpoint {
    wb_rtps_node node;
    const wb_config *config;
    char ping[WB_RTPS_NAME_MAX];
    char pong[WB_RTPS_NAME_MAX];
} endpoint;

static wb_status open_node(endpoint *self, const wb_config *config)
{
    snprintf(self->ping, sizeof self->ping, "wirebench_%s_ping", config->run_id);
    snprintf(self->pong, sizeof self->pong, "wirebench_%s_pong", config->run_id);
    const bool stream = config->pattern == WB_PATTERN_STREAM;
    const wb_rtps_flow ping = {self->ping, NULL, config->max_payload_bytes, !stream};
    const wb_rtps_flow pong = {self->pong, NULL,
                               stream ? WB_MIN_PAYLOAD_BYTES : config->max_payload_bytes, true};
    const bool initiator = config->role == WB_INITIATOR;
    wb_rtps_node_config wanted = {.domain = WB_RTPS_NO_DOMAIN,
                                  .batch = config->batch,
                                  .spins = config->wait == WB_WAIT_SPIN,
                                  .out = initiator ? ping : pong,
                                  .in = initiator ? pong : ping,
                                  .error = config->error};
    WB_TRY(wb_rtps_settings_read(config->options, &wanted.settings, config->error));
    wanted.settings.seed = 2 * wanted.settings.seed + config->role;
    WB_TRY(wb_rtps_new_prefix(&wanted.prefix, config->error));
    WB_TRY(wb_socket_local_address(config, &config->options[WB_RTPS_OPTION_IP], &wanted.local,
                                   config->error));
    return wb_rtps_node_open(&self->node, &wanted);
}

static wb_status rtps_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(config->error);
    }
    self->config = config;
    const wb_status status = open_node(self, config);
    if (status != WB_OK) {
        free(self);
        return status;
    }
    snprintf(address, WB_ADDRESS_MAX, "%s",
             wb_address_format(wb_rtps_port_address(self->node.port)).text);
    *opened = self;
    return WB_OK;
}

static wb_status rtps_connect(void *context, const char *address)
{
    endpoint *self = context;
    wb_address peer;
    WB_TRY(wb_address_parse(address, wb_rtps_port_address(self->node.port)->any.sa_family, &peer,
                            self->config->error));
    return wb_rtps_node_seek(&self->node, &peer, 1);
}

/* Takes in what has arrived. */
static wb_status drain(endpoint *self)
{
    wb_status status = WB_OK;
    for (int packet = 0; packet < MOST_PACKETS_PER_CALL && status == WB_OK; packet++) {
        status = wb_rtps_node_meet(&self->node);
    }
    return status == WB_AGAIN ? WB_OK : status;
}

static wb_status rtps_ready(void *context)
{
    endpoint *self = context;
    WB_TRY(drain(self));
    return wb_rtps_node_matched(&self->node) ? WB_OK : WB_AGAIN;
}

/* The history is full until an acknowledgement is read. */
static wb_status send_when_acknowledged(endpoint *self, const void *bytes, size_t length)
{
    const bool sleeps = self->config->wait == WB_WAIT_BLOCK;
    const int64_t deadline_ns = sleeps ? wb_now_ns() + WB_SEND_TIMEOUT_NS : 0;
    int64_t left_ns = sleeps ? WB_SEND_TIMEOUT_NS : 0;
    do {
        const wb_status status = wb_rtps_node_pump(&self->node, left_ns);
        if (status > WB_AGAIN) {
            return status;
        }
        if (status == WB_OK && wb_rtps_node_write(&self->node, bytes, length)) {
            return WB_OK;
        }
    } while (sleeps && (left_ns = deadline_ns - wb_now_ns()) > 0);
    return WB_AGAIN;
}

static wb_status rtps_send(void *context, const void *bytes, size_t length)
{
    endpoint *self = context;
    if (WB_UNLIKELY(length > self->node.config.out.max_bytes)) {
        return wb_fail(self->config->error, WB_FAILED,
                       "a message of %zu bytes is over the %zu that this end was opened for",
                       length, self->node.config.out.max_bytes);
    }
    if (WB_UNLIKELY(self->node.writer->reader_count == 0)) {
        return wb_fail(self->config->error, WB_FAILED,
                       "the peer's reader has left, or its lease ran out");
    }
    if (WB_LIKELY(wb_rtps_node_write(&self->node, bytes, length))) {
        return WB_OK;
    }
    return send_when_acknowledged(self, bytes, length);
}

static wb_status rtps_flush(void *context)
{
    endpoint *self = context;
    wb_rtps_node_flush(&self->node);
    return WB_OK;
}

static wb_status rtps_receive(void *context, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = context;
    /* Only the first read may sleep: the rest of a sample is usually right behind. */
    for (int packet = 0; !wb_rtps_node_lend(&self->node, self->node.reader, message); packet++) {
        if (packet == MOST_PACKETS_PER_CALL) {
            return WB_AGAIN;
        }
        WB_TRY(wb_rtps_node_pump(&self->node, packet == 0 ? timeout_ns : 0));
    }
    return WB_OK;
}

static void rtps_release(void *context)
{
    endpoint *self = context;
    wb_rtps_reader_release(self->node.reader);
}

static wb_status rtps_progress(void *context)
{
    endpoint *self = context;
    const wb_status status = wb_rtps_node_pump(&self->node, 0);
    if (status > WB_AGAIN) {
        return status;
    }
    const wb_rtps_writer *writer = self->node.writer;
    return wb_rtps_writer_unacked(writer) == writer->unsent ? WB_OK : WB_AGAIN;
}

static void rtps_traits(void *context, wb_traits *traits)
{
    const endpoint *self = context;
    if (!self->node.config.settings.reliable) {
        traits->window_messages = wb_rtps_node_window(&self->node, self->node.config.in.max_bytes);
    }
}

static void rtps_describe(void *context, const wb_describer *describer)
{
    const endpoint *self = context;
    wb_rtps_node_describe(&self->node, describer);
    describer->counter(describer->context, "undecodable", self->node.undecodable);
}

static void rtps_close(void *context)
{
    endpoint *self = context;
    wb_rtps_node_close(&self->node);
    free(self);
}

const wb_transport wb_rtps_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "rtps",
    .summary = "a minimal DDSI-RTPS stack over UDP: reliable, with fragmentation",
    .flags = WB_CROSSES_HOSTS | WB_CAN_BLOCK | WB_BATCHES | WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_UDP,
    .max_payload_bytes = WB_MAX_PAYLOAD_BYTES,
    .no_send_reason = "the `fragmented` bench times an RTPS write",
    .wire_protocol = "rtps",
    .options = wb_rtps_options,
    .option_count = WB_RTPS_OPTIONS,
    .open = rtps_open,
    .connect = rtps_connect,
    .ready = rtps_ready,
    .send = rtps_send,
    .flush = rtps_flush,
    .receive = rtps_receive,
    .release = rtps_release,
    .progress = rtps_progress,
    .traits = rtps_traits,
    .describe = rtps_describe,
    .close = rtps_close,
    .pubsub = &wb_rtps_pubsub,
};
