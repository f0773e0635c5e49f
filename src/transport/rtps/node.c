#include "transport/rtps/node.h"

#include "transport/socket/batch.h"

#include <sys/random.h>

enum {
    /* Deep enough that under one exchange in a hundred carries a heartbeat, where that fits. */
    EXCHANGE_HISTORY = 1024,
    EXCHANGE_HISTORY_BYTES = 256 * 1024,
    /* A few microseconds, which no timer minds. */
    IDLE_PUMPS_PER_ADVANCE = 16,
    /* Above this, a reader holds no spare history. */
    HUGE_SAMPLE_BYTES = 8 * 1024 * 1024,
    /* What the kernel charges a receive buffer for a datagram, at most, beyond twice its length. */
    DATAGRAM_OVERHEAD_BYTES = 1024,
    FRAGMENT_OVERHEAD_BYTES = 2 * WB_RTPS_FRAGMENT_HEAD_BYTES + DATAGRAM_OVERHEAD_BYTES
};

wb_status wb_rtps_new_prefix(wb_rtps_prefix *prefix, wb_error *error)
{
    /* By convention it starts with the vendor id. */
    *prefix = (wb_rtps_prefix){0};
    if (getrandom(prefix->bytes + 2, sizeof prefix->bytes - 2, 0) < 0) {
        return wb_fail_errno(error, WB_FAILED, "cannot draw a participant's id");
    }
    return WB_OK;
}

static bool is_bulk(const wb_rtps_node_config *config)
{
    const size_t largest = WB_MAX(config->out.max_bytes, config->in.max_bytes);
    return config->batch > 1 || wb_keyed_seq_bytes(largest) > config->settings.fragment_bytes;
}

/* The kernel sets aside twice the buffer's size, and may be a quarter late in freeing it. */
static size_t receive_room(const wb_rtps_node *node)
{
    return wb_rtps_port_buffer_bytes(node->port) * 3 / 2;
}

uint32_t wb_rtps_node_window(const wb_rtps_node *node, size_t max_bytes)
{
    const size_t bytes = wb_keyed_seq_bytes(max_bytes);
    const size_t fragments = (bytes - 1) / node->config.settings.fragment_bytes + 1;
    const size_t charge = fragments * FRAGMENT_OVERHEAD_BYTES + (fragments > 1 ? bytes : 2 * bytes);
    return (uint32_t)wb_clamp(receive_room(node) / charge, 1, WB_RTPS_DEEPEST_HISTORY);
}

uint32_t wb_rtps_node_fragment_window(const wb_rtps_node *node)
{
    const size_t charge = node->config.settings.fragment_bytes + FRAGMENT_OVERHEAD_BYTES;
    return (uint32_t)wb_clamp(receive_room(node) / charge, 1, UINT32_MAX);
}

/* The history is the only flow control, so it is no more than a buffer like ours can hold. */
static uint32_t history_depth(const wb_rtps_node *node, const wb_rtps_flow *flow)
{
    const size_t bytes = wb_keyed_seq_bytes(flow->max_bytes);
    if (flow->one_at_a_time) {
        return (uint32_t)wb_clamp(EXCHANGE_HISTORY_BYTES / bytes, 2, EXCHANGE_HISTORY);
    }
    const size_t wanted = node->config.settings.history_bytes / WB_MAX(flow->max_bytes, 1);
    return (uint32_t)wb_clamp(wanted, 1, wb_rtps_node_window(node, flow->max_bytes));
}

static wb_rtps_topic topic_of(const wb_rtps_node *node, const wb_rtps_flow *flow)
{
    return (wb_rtps_topic){flow->topic, WB_KEYED_SEQ_TYPE, flow->partition,
                           node->config.settings.reliable};
}

/* The answer may start to arrive during the copy, so the buffer must be able to hold it. */
static bool sends_first(const wb_rtps_node *node)
{
    return node->config.out.one_at_a_time && node->config.out.max_bytes <= receive_room(node);
}

static bool add_writer(wb_rtps_node *node)
{
    const wb_rtps_node_config *config = &node->config;
    const wb_rtps_topic topic = topic_of(node, &config->out);
    const wb_rtps_writer_config writing = {.keep = WB_RTPS_KEEP_ALL,
                                           .depth = history_depth(node, &config->out),
                                           .batch = config->batch,
                                           .max_readers = WB_RTPS_MAX_PEERS,
                                           .fragment_bytes = config->settings.fragment_bytes,
                                           .max_sample_bytes =
                                               wb_keyed_seq_bytes(config->out.max_bytes),
                                           .heartbeat_ns = config->settings.heartbeat_ns,
                                           .sends_first = sends_first(node),
                                           .paces = config->settings.paces};
    node->writer = wb_rtps_participant_add_writer(node->participant, &topic, &writing);
    return node->writer != NULL;
}

static bool add_reader(wb_rtps_node *node)
{
    const wb_rtps_flow *flow = &node->config.in;
    const wb_rtps_topic topic = topic_of(node, flow);
    const size_t bytes = wb_keyed_seq_bytes(flow->max_bytes);
    /* Room for a history like ours and as much again that waits to be read, and for all the
     * samples of a packet, since they are taken in before any is read. */
    const size_t histories = bytes > HUGE_SAMPLE_BYTES ? 1 : 2;
    const size_t depth =
        WB_MAX(histories * history_depth(node, flow), 2 * WB_UDP_MAX_BYTES / bytes) + 1;
    const wb_rtps_reader_config reading = {.depth = (uint32_t)depth,
                                           .max_sample_bytes = bytes,
                                           .repair_fragments = wb_rtps_node_fragment_window(node)};
    node->reader = wb_rtps_participant_add_reader(node->participant, &topic, &reading);
    return node->reader != NULL;
}

wb_status wb_rtps_node_open(wb_rtps_node *node, const wb_rtps_node_config *config)
{
    const wb_rtps_settings *settings = &node->config.settings;
    *node =
        (wb_rtps_node){.config = *config, .epoch_ns = wb_clock_ns(CLOCK_REALTIME) - wb_now_ns()};
    if (config->limits == NULL) {
        wb_rtps_settings_fit(&node->config.settings,
                             wb_rtps_interface_datagram_bytes(&config->local));
    }
    const wb_rtps_port_config sockets = {.local = config->local,
                                         .buffer_bytes = settings->buffer_bytes,
                                         .offload = settings->offload,
                                         .loss = settings->loss,
                                         .seed = settings->seed,
                                         .outlasts_outages = config->limits != NULL,
                                         .error = config->error};
    WB_TRY(wb_rtps_port_open(&sockets, &node->port));
    const wb_rtps_participant_config joining = {
        .prefix = config->prefix,
        .locator = wb_rtps_locator_of(wb_rtps_port_address(node->port)),
        .domain = config->domain,
        .user_data = config->user_data,
        .datagram_bytes = settings->datagram_bytes,
        .sink = wb_rtps_port_sink(node->port),
        .limits = config->limits};
    node->participant = wb_rtps_participant_create(&joining);
    if (node->participant == NULL || (config->out.topic != NULL && !add_writer(node)) ||
        (config->in.topic != NULL && !add_reader(node))) {
        wb_rtps_node_close(node);
        return wb_fail_memory(config->error);
    }
    return WB_OK;
}

void wb_rtps_node_close(wb_rtps_node *node)
{
    wb_rtps_participant_destroy(node->participant);
    wb_rtps_port_close(node->port);
    *node = (wb_rtps_node){0};
}

wb_status wb_rtps_node_seek(wb_rtps_node *node, const wb_address *first, uint32_t ports)
{
    WB_TRY(wb_rtps_port_connect(node->port, first, node->config.settings.datagram_bytes,
                                is_bulk(&node->config)));
    wb_rtps_participant_seek(node->participant, 0,
                             &(wb_rtps_scope){wb_rtps_locator_of(first), ports});
    wb_rtps_participant_advance(node->participant, false, wb_now_ns());
    return WB_OK;
}

bool wb_rtps_node_matched(wb_rtps_node *node)
{
    const wb_rtps_writer *writer = node->writer;
    if (writer != NULL) {
        if (writer->reader_count == 0 || wb_rtps_writer_audience(writer) < writer->reader_count) {
            return false;
        }
        wb_rtps_port_set_data_peer(node->port, &writer->readers[0].route.to);
    }
    return node->reader == NULL || node->reader->writer_count > 0;
}

bool wb_rtps_node_write_to(wb_rtps_node *node, wb_rtps_writer *writer, const void *octets,
                           size_t length)
{
    uint8_t head[WB_KEYED_SEQ_HEAD_BYTES];
    const wb_rtps_payload payload = wb_keyed_seq_encode(
        &(wb_keyed_seq){(uint32_t)(writer->history.next - 1), 0, octets, length}, head);
    if (!wb_rtps_writer_holds_back(writer)) {
        /* A reply follows the pump that brought its request, and shares that pump's time. */
        node->batch_ns = node->request_ns != 0 ? node->request_ns : wb_now_ns();
        node->request_ns = 0;
        /* An odd nanosecond would ask ddsperf for a pong. */
        node->batch_stamp = wb_rtps_stamp((node->epoch_ns + node->batch_ns) & ~INT64_C(1));
    }
    return wb_rtps_writer_write(writer, &payload, node->batch_stamp, node->batch_ns);
}

void wb_rtps_node_flush(wb_rtps_node *node)
{
    if (wb_rtps_writer_holds_back(node->writer)) {
        wb_rtps_writer_flush(node->writer, wb_now_ns());
    }
}

void wb_rtps_node_take(wb_rtps_node *node, const wb_rtps_packet *packet, int64_t now_ns)
{
    size_t at = 0;
    do {
        const size_t length = WB_MIN(packet->segment_bytes, packet->length - at);
        wb_rtps_participant_receive(node->participant, packet->bytes + at, length, now_ns);
        at += length;
    } while (at < packet->length);
}

wb_status wb_rtps_node_meet(wb_rtps_node *node)
{
    const bool matched_before = wb_rtps_node_matched(node);
    wb_rtps_packet packet;
    const wb_status status = wb_rtps_port_read(node->port, 0, 0, &packet);
    const int64_t now_ns = wb_now_ns();
    if (status == WB_OK) {
        wb_rtps_node_take(node, &packet, now_ns);
        /* Only the peer can complete the match. Our stack sends it everything from one port. */
        if (!matched_before && wb_rtps_node_matched(node) && wb_rtps_is_own_vendor(packet.bytes)) {
            WB_TRY(wb_rtps_port_keep_to_sender(node->port));
        }
    }
    wb_rtps_participant_advance(node->participant, status == WB_AGAIN, now_ns);
    return status;
}

static wb_status read_packet(wb_rtps_node *node, int64_t timeout_ns, wb_rtps_packet *packet)
{
    int64_t due_in_ns = 0;
    if (timeout_ns > 0) {
        const int64_t now_ns = wb_now_ns();
        due_in_ns = wb_rtps_participant_advance(node->participant, false, now_ns) - now_ns;
        /* A pace needs a precise timer, which only a short timeout gets. */
        if (WB_UNLIKELY(node->writer != NULL && node->writer->paced_count > 0)) {
            timeout_ns = WB_MIN(timeout_ns, due_in_ns);
        }
    }
    return wb_rtps_port_read(node->port, timeout_ns, due_in_ns, packet);
}

wb_status wb_rtps_node_pump(wb_rtps_node *node, int64_t timeout_ns)
{
    wb_rtps_packet packet;
    const wb_status status = read_packet(node, timeout_ns, &packet);
    /* The shorter an empty poll, the sooner the next packet is seen. */
    if (status == WB_AGAIN && node->config.spins &&
        node->idle_pumps++ % IDLE_PUMPS_PER_ADVANCE != 0) {
        return WB_AGAIN;
    }
    const int64_t now_ns = wb_now_ns();
    if (status == WB_OK) {
        node->idle_pumps = 0;
        wb_rtps_node_take(node, &packet, now_ns);
    }
    /* In an exchange the reply goes first, and any acknowledgement while it is on its way. */
    node->put_off = status == WB_OK && !node->put_off && node->config.in.one_at_a_time &&
                    wb_rtps_reader_peek(node->reader) != NULL;
    node->request_ns = node->put_off && node->config.spins ? now_ns : 0;
    if (!node->put_off) {
        wb_rtps_participant_advance(node->participant, status == WB_AGAIN, now_ns);
    }
    return status;
}

void wb_rtps_node_describe(const wb_rtps_node *node, const wb_describer *describer)
{
    void *context = describer->context;
    wb_rtps_port_describe(node->port, describer);
    describer->number(context, "fragment_bytes", node->config.settings.fragment_bytes);
    if (node->writer != NULL) {
        describer->number(context, "history_samples", node->writer->config.depth);
    }
    if (node->config.settings.multicast && node->config.limits == NULL) {
        describer->text(context, "warning_ignored",
                        "--opt multicast=on applies to fanout and scenarios; a pair uses unicast");
    }
    const wb_rtps_counters counters = wb_rtps_participant_counters(node->participant);
    describer->counter(context, "repairs", counters.repairs);
    describer->counter(context, "stray", counters.stray + wb_rtps_port_strays(node->port));
    describer->counter(context, "corrupt", counters.corrupt);
    describer->counter(context, "reordered", counters.reordered);
    describer->counter(context, "duplicates_dropped", counters.duplicates);
    describer->counter(context, "overflows", counters.overflows);
    describer->counter(context, "oversized", counters.oversized);
}
