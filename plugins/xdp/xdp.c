/* `xdp`: one message in each UDP datagram, as `udp` has it, but sent and received through AF_XDP
 * sockets. Datagrams may come in on any queue of the interface, and all leave by the first. */
#include "common/net.h"
#include "xdp/filter.h"
#include "xdp/queue.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PAYLOAD_BYTES = 3584, LEAST_FRAMES = 128, MOST_FRAMES = 65536 };
enum { OPTION_MODE, OPTION_ZERO_COPY, OPTION_FRAMES };
enum { ZERO_COPY_AUTO, ZERO_COPY_ON, ZERO_COPY_OFF };

static const wb_option options[] = {
    [OPTION_MODE] = {"mode", WB_OPTION_CHOICE, "auto", FILTER_MODE_NAMES,
                     "where the XDP program runs: in the driver, or after it"},
    [OPTION_ZERO_COPY] = {"zero_copy", WB_OPTION_CHOICE, "auto", "auto|on|off",
                          "whether the card reads and writes the frames themselves"},
    [OPTION_FRAMES] = {"frames", WB_OPTION_NUMBER, "2048", NULL,
                       "frames that each queue can receive into; a power of two"},
};

typedef struct endpoint {
    const wb_config *config;
    xdp_queue *queues;
    uint32_t busy;   /* the queue that had the last frame */
    uint32_t polled; /* the other queue that was looked at last */
    frame_flow out;
    frame_flow in;
    bool resolved;
    uint64_t verdicts[FRAME_DAMAGED + 1];
    struct pollfd *waits; /* one for each queue */
    xdp_route route;
    xdp_filter filter;
} endpoint;

static uint32_t receive_frames(const wb_config *config)
{
    return (uint32_t)config->options[OPTION_FRAMES].number;
}

static wb_status check_config(const wb_config *config)
{
    const wb_option_value *given = config->options;
    const double frames = given[OPTION_FRAMES].number;
    if (frames < LEAST_FRAMES || frames > MOST_FRAMES || frames != receive_frames(config) ||
        (receive_frames(config) & (receive_frames(config) - 1)) != 0) {
        return plugin_fail(config, WB_BAD_INPUT, "frames must be a power of two from %d to %d",
                           LEAST_FRAMES, MOST_FRAMES);
    }
    if (given[OPTION_MODE].number == FILTER_GENERIC &&
        given[OPTION_ZERO_COPY].number == ZERO_COPY_ON) {
        return plugin_fail(config, WB_UNSUPPORTED, "zero_copy=on needs mode=native");
    }
    if (config->local_host == NULL) {
        return plugin_fail(config, WB_UNSUPPORTED,
                           "it needs Ethernet between its ends; give it a second host with "
                           "--launch, or try it with --link delay=1ms");
    }
    if (config->opening != WB_OPENING_EITHER) {
        return plugin_fail(config, WB_UNSUPPORTED,
                           "it needs each host to reach the other, with no NAT between them");
    }
    return WB_OK;
}

/* A veth has a buffer of the kernel's for each frame either way, and its native mode only adds a
 * ring. But only in that mode does the far end's GSO batch get split. */
static filter_mode choose_mode(const endpoint *self)
{
    const wb_config *config = self->config;
    const filter_mode asked = (filter_mode)config->options[OPTION_MODE].number;
    const bool faster_generic = strcmp(self->route.driver, "veth") == 0 && config->batch == 1 &&
                                config->options[OPTION_ZERO_COPY].number != ZERO_COPY_ON;
    return asked == FILTER_AUTO && faster_generic ? FILTER_GENERIC : asked;
}

static wb_status open_queues(endpoint *self)
{
    const wb_config *config = self->config;
    const int asked = (int)config->options[OPTION_ZERO_COPY].number;
    queue_config wanted = {.route = &self->route,
                           .receive_frames = receive_frames(config),
                           .copy_flags = asked == ZERO_COPY_ON ? XDP_ZEROCOPY
                                         : asked == ZERO_COPY_OFF || !self->filter.native ? XDP_COPY
                                                                                          : 0};
    self->queues = calloc(self->route.queue_count, sizeof *self->queues);
    self->waits = calloc(self->route.queue_count, sizeof *self->waits);
    if (self->queues == NULL || self->waits == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    for (; wanted.number < self->route.queue_count; wanted.number++) {
        xdp_queue *queue = &self->queues[wanted.number];
        wanted.sends = wanted.number == 0;
        PLUGIN_TRY(queue_open(queue, &wanted, config));
        PLUGIN_TRY(filter_add_socket(&self->filter, wanted.number, queue->fd, config));
        self->waits[wanted.number] = (struct pollfd){.fd = queue->fd, .events = POLLIN};
        /* All alike, so that one word describes them. */
        wanted.copy_flags = queue->zero_copy ? XDP_ZEROCOPY : XDP_COPY;
    }
    return WB_OK;
}

static void xdp_close(void *opened)
{
    endpoint *self = opened;
    filter_detach(&self->filter);
    for (uint32_t at = 0; self->queues != NULL && at < self->route.queue_count; at++) {
        queue_close(&self->queues[at]);
    }
    route_close(&self->route);
    free(self->queues);
    free(self->waits);
    free(self);
}

/* The program comes before the sockets, so an interface that is in use is not touched at all. */
static wb_status set_up(endpoint *self)
{
    PLUGIN_TRY(route_open(&self->route, self->config));
    PLUGIN_TRY(filter_attach(&self->filter, &self->route, choose_mode(self), self->config));
    return open_queues(self);
}

static wb_status xdp_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    PLUGIN_TRY(check_config(config));
    endpoint *self = malloc(sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    *self = (endpoint){.config = config, .filter = FILTER_DETACHED};
    const wb_status status = set_up(self);
    if (status != WB_OK) {
        xdp_close(self);
        return status;
    }
    net_place place = {.port = self->route.own.port};
    snprintf(place.host, sizeof place.host, "%s", config->local_host);
    net_format("", &place, address);
    *opened = self;
    return WB_OK;
}

static wb_status xdp_connect(void *opened, const char *address)
{
    endpoint *self = opened;
    net_place place = {.port = 0};
    if (!net_parse(address, strlen(address), &place) || place.port == 0) {
        return plugin_fail(self->config, WB_FAILED, "'%s' is no address with a port", address);
    }
    self->route.peer.port = (uint16_t)place.port;
    return WB_OK;
}

static wb_status xdp_ready(void *opened)
{
    endpoint *self = opened;
    xdp_route *route = &self->route;
    if (!self->resolved) {
        PLUGIN_TRY(route_resolve(route, self->config));
        self->out = frame_flow_between(route->ip6, &route->own, &route->peer);
        self->in = frame_flow_between(route->ip6, &route->peer, &route->own);
        self->resolved = true;
    }
    return WB_OK;
}

static wb_status xdp_flush(void *opened)
{
    endpoint *self = opened;
    const wb_status status = queue_flush(self->queues);
    if (status == WB_FAILED) {
        plugin_explain(self->config, "cannot send on %s: %s", self->route.interface,
                       strerror(errno));
    }
    return status;
}

static wb_status xdp_send(void *opened, const void *bytes, size_t length)
{
    endpoint *self = opened;
    xdp_queue *queue = self->queues;
    if (length > self->config->max_payload_bytes) {
        return plugin_fail(self->config, WB_FAILED, "%zu bytes are over this end's limit", length);
    }
    uint8_t *frame = queue_claim(queue);
    if (frame == NULL) {
        return xdp_flush(self) == WB_FAILED ? WB_FAILED : WB_AGAIN;
    }
    queue_commit(queue, frame_write(&self->out, frame, bytes, length));
    /* The message is taken even if the batch cannot leave yet. */
    return queue->held >= self->config->batch && xdp_flush(self) == WB_FAILED ? WB_FAILED : WB_OK;
}

/* A flow keeps to one queue, so a spinning end looks at just one of the others each time. */
static bool next_frame(endpoint *self, uint32_t others, wb_message *frame)
{
    if (queue_receive(&self->queues[self->busy], frame)) {
        return true;
    }
    for (; others > 0 && self->route.queue_count > 1; others--) {
        self->polled = self->polled + 1 < self->route.queue_count ? self->polled + 1 : 0;
        if (queue_receive(&self->queues[self->polled], frame)) {
            self->busy = self->polled;
            return true;
        }
    }
    return false;
}

static bool await_frame(endpoint *self, int64_t timeout_ns, wb_message *frame)
{
    for (uint32_t at = 0; at < self->route.queue_count; at++) {
        queue_return_frames(&self->queues[at]);
    }
    const struct timespec timeout = plugin_timespec(timeout_ns);
    return ppoll(self->waits, self->route.queue_count, &timeout, NULL) > 0 &&
           next_frame(self, self->route.queue_count, frame);
}

static wb_status xdp_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    const uint32_t others = self->config->wait == WB_WAIT_SPIN ? 1 : self->route.queue_count;
    wb_message frame;
    if (!next_frame(self, others, &frame) &&
        (timeout_ns == 0 || !await_frame(self, timeout_ns, &frame))) {
        return WB_AGAIN;
    }
    frame_verdict verdict = frame_read(&self->in, frame.bytes, frame.length, message);
    if (verdict <= FRAME_UNCHECKED && message->length < WB_MIN_PAYLOAD_BYTES) {
        verdict = FRAME_STRAY;
    }
    self->verdicts[verdict]++;
    return verdict <= FRAME_UNCHECKED ? WB_OK : WB_AGAIN;
}

static void xdp_traits(void *opened, wb_traits *traits)
{
    const endpoint *self = opened;
    /* Some frames wait to go back to the kernel, and the harness's own messages need a few. */
    traits->window_messages = receive_frames(self->config) - 2 * QUEUE_RETURN_FRAMES;
}

static void xdp_describe(void *opened, const wb_describer *describer)
{
    const endpoint *self = opened;
    void *context = describer->context;
    describer->text(context, "mode", self->filter.native ? "native" : "generic");
    describer->text(context, "zero_copy", self->queues->zero_copy ? "on" : "off");
    describer->text(context, "driver", self->route.driver);
    describer->number(context, "queues", self->route.queue_count);
    describer->number(context, "ip_version", self->route.ip6 ? 6 : 4);
    uint64_t drops = 0;
    for (uint32_t at = 0; at < self->route.queue_count; at++) {
        drops += queue_drops(&self->queues[at]);
    }
    describer->counter(context, "kernel_drops", drops);
    describer->counter(context, "send_drops", self->queues->send_drops);
    describer->counter(context, "stray", self->verdicts[FRAME_STRAY]);
    describer->counter(context, "bad_frames", self->verdicts[FRAME_DAMAGED]);
    describer->counter(context, "unchecked_frames", self->verdicts[FRAME_UNCHECKED]);
    if (route_got_datagram(&self->route)) {
        describer->text(context, "warning_not_by_xdp",
                        "datagrams from the far host came as fragments or as an unsplit batch, "
                        "which xdp cannot take; for a batch, use --opt offload=mmsg");
    }
}

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "xdp",
    .summary = "UDP over AF_XDP, past the kernel's network stack",
    .flags = WB_CROSSES_HOSTS | WB_CAN_BLOCK | WB_BATCHES | WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_UDP,
    .max_payload_bytes = MAX_PAYLOAD_BYTES,
    .limit_name = "3.5 KiB that fit an XDP frame",
    .no_send_reason = "its two ends cannot share an interface",
    .no_floor_reason = "xdp bypasses the kernel's UDP, so a socket is no lower bound for it",
    .wire_protocol = "udp",
    .options = options,
    .option_count = PLUGIN_COUNT(options),
    .open = xdp_open,
    .connect = xdp_connect,
    .ready = xdp_ready,
    .send = xdp_send,
    .flush = xdp_flush,
    .receive = xdp_receive,
    .traits = xdp_traits,
    .describe = xdp_describe,
    .close = xdp_close,
};
