#include "common/dds.h"

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTION_RELIABILITY,
    OPTION_HISTORY,
    OPTION_DEPTH,
    OPTION_PATH,
    OPTION_BUFFER,
    OPTION_DATAGRAM,
    OPTION_LEASE,
    OPTION_PROFILE,
    OPTION_TUNING
};
enum { MAX_WINDOW = 4096, TUNED_BUFFER_BYTES = 4 << 20, MAX_DATAGRAM_BYTES = 65500 };

#define SHARED_OPTIONS                                                                             \
    [OPTION_RELIABILITY] = {"reliability", WB_OPTION_CHOICE, "reliable", "reliable|best_effort",   \
                            "the reliability of both writers and readers"},                        \
    [OPTION_HISTORY] = {"history", WB_OPTION_CHOICE, "keep_all", "keep_all|keep_last",             \
                        "the history of both writers and readers"},                                \
    [OPTION_DEPTH] = {"depth", WB_OPTION_NUMBER, "16", NULL, "samples that keep_last keeps"},      \
    [OPTION_PATH] = {"path", WB_OPTION_CHOICE, "udp", "udp|shm",                                   \
                     "what carries the samples; discovery is always over UDP"},                    \
    [OPTION_BUFFER] = {"buffer", WB_OPTION_SIZE, "4MiB", NULL,                                     \
                       "socket buffer to ask for; net.core.rmem_max caps it"},                     \
    [OPTION_DATAGRAM] = {"datagram", WB_OPTION_SIZE, "65500B", NULL,                               \
                         "the largest UDP datagram; 1472 avoids IP fragments on Ethernet"},        \
    [OPTION_LEASE] =                                                                               \
        {"lease", WB_OPTION_NUMBER, "0", NULL,                                                     \
         "seconds of silence until a participant counts as dead; 0 is the library's"},             \
    [OPTION_PROFILE] = {"profile", WB_OPTION_TEXT, "", NULL,                                       \
                        "the library's own XML file, which takes the place of the tuning"}

const wb_option link_cyclone_options[LINK_OPTIONS] = {
    SHARED_OPTIONS, [OPTION_TUNING] = {"tuning", WB_OPTION_CHOICE, "partial",
                                       "defaults|tuned|partial",
                                       "as shipped, tuned, or tuned in all but the repair timers"}};
const wb_option link_fast_options[LINK_OPTIONS] = {SHARED_OPTIONS, [OPTION_TUNING] =
                                                                       PLUGIN_TUNING_OPTION};

wb_status link_read_options(link_plan *plan, const wb_config *config, const wb_node_config *graph)
{
    *plan = (link_plan){.config = config, .graph = graph, .reserved = {-1, -1}};
    const double depth = config->options[OPTION_DEPTH].number;
    const double buffer_bytes = config->options[OPTION_BUFFER].number;
    if (depth < 1 || depth > MAX_WINDOW || depth != (int32_t)depth) {
        return plugin_fail(config, WB_BAD_INPUT, "depth is a whole number from 1 to %d",
                           MAX_WINDOW);
    }
    if (buffer_bytes < 64 * 1024 || buffer_bytes > 512.0 * PLUGIN_MIB) {
        return plugin_fail(config, WB_BAD_INPUT, "buffer is from 64KiB to 512MiB");
    }
    const double datagram_bytes = config->options[OPTION_DATAGRAM].number;
    if (datagram_bytes < 1400 || datagram_bytes > MAX_DATAGRAM_BYTES) {
        return plugin_fail(config, WB_BAD_INPUT, "datagram is from 1400B to 65500B");
    }
    const double lease = config->options[OPTION_LEASE].number;
    if (lease != 0 && (lease < 0.1 || lease > 3600)) {
        return plugin_fail(config, WB_BAD_INPUT, "lease is from 0.1 to 3600 seconds, or 0");
    }
    plan->lease_ns = (int64_t)(lease * PLUGIN_SECOND);
    plan->tuning = config->options[OPTION_PROFILE].text[0] != '\0'
                       ? LINK_DEFAULTS
                       : (link_tuning)config->options[OPTION_TUNING].number;
    /* The defaults of these two options belong to the tuned set. */
    const bool as_shipped = plan->tuning == LINK_DEFAULTS;
    plan->datagram_bytes =
        as_shipped && datagram_bytes == MAX_DATAGRAM_BYTES ? 0 : (int)datagram_bytes;
    plan->buffer_bytes = as_shipped && buffer_bytes == TUNED_BUFFER_BYTES ? 0 : (int)buffer_bytes;
    plan->reliable = config->options[OPTION_RELIABILITY].number == 0;
    plan->depth = config->options[OPTION_HISTORY].number == 0 ? 0 : (int32_t)depth;
    plan->over_shm = config->options[OPTION_PATH].number != 0;
    if (plan->over_shm && config->local_host != NULL) {
        return plugin_fail(config, WB_UNSUPPORTED, "path=shm cannot cross hosts");
    }
    return WB_OK;
}

/* On every address, since that is what Cyclone DDS will bind. */
/* Above the ports that Linux usually gives out by itself. One of those could go to another node's
 * socket in the moment between our freeing it and the library binding it. */
static wb_status reserve_port(const wb_config *config, int *fd, uint16_t *port)
{
    enum { FIRST_PORT = 61000, PORTS = 4500 };
    uint32_t start = 0;
    *fd =
        getentropy(&start, sizeof start) == 0 ? socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    for (uint32_t tried = 0; *fd >= 0 && tried < PORTS; tried++) {
        *port = (uint16_t)(FIRST_PORT + (start % PORTS + tried) % PORTS);
        const struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(*port)};
        if (bind(*fd, (const struct sockaddr *)&address, sizeof address) == 0) {
            return WB_OK;
        }
    }
    return plugin_fail(config, WB_FAILED, "cannot get a UDP port: %s", strerror(errno));
}

static link_topic pair_topic(const link_plan *plan, bool pings)
{
    link_topic topic = {.payload_bytes = plan->config->max_payload_bytes,
                        .reliable = plan->reliable,
                        .depth = plan->depth};
    snprintf(topic.name, sizeof topic.name, "wirebench_%s_%s", plan->config->run_id,
             pings ? "ping" : "pong");
    return topic;
}

link_topic link_graph_topic(const link_plan *plan, uint32_t topic)
{
    const wb_topic *asked = plan->graph->topics[topic];
    const int32_t depth = asked->qos.depth < INT32_MAX ? (int32_t)asked->qos.depth : INT32_MAX;
    link_topic made = {.payload_bytes = asked->payload_bytes,
                       .reliable = plan->reliable && asked->qos.reliability == WB_RELIABLE,
                       .depth = plan->depth != 0 ? plan->depth : depth};
    snprintf(made.name, sizeof made.name, "wirebench_%s_%u", plan->config->run_id, topic);
    return made;
}

void link_given_qos(const link_plan *plan, uint32_t topic, wb_qos *qos)
{
    const link_topic given = link_graph_topic(plan, topic);
    *qos = (wb_qos){given.reliable ? WB_RELIABLE : WB_BEST_EFFORT, (uint32_t)given.depth};
}

wb_status link_open(link_plan *plan, const wb_config *config, const wb_node_config *graph,
                    char address[WB_ADDRESS_MAX])
{
    wb_status status = link_read_options(plan, config, graph);
    const char *host = config->local_host != NULL ? config->local_host : "127.0.0.1";
    if (inet_pton(AF_INET, host, &(struct in_addr){0}) != 1) {
        return plugin_fail(config, WB_UNSUPPORTED, "it runs over IPv4 only, and %s is not", host);
    }
    if (status == WB_OK) {
        status = profile_read(&plan->profile, config, config->options[OPTION_PROFILE].text);
    }
    if (status == WB_OK) {
        status = reserve_port(config, &plan->reserved[0], &plan->own.port);
    }
    if (status == WB_OK) {
        status = reserve_port(config, &plan->reserved[1], &plan->data_port);
    }
    if (status != WB_OK) {
        link_close(plan);
        return status;
    }
    if (plan->buffer_bytes != 0) {
        setsockopt(plan->reserved[1], SOL_SOCKET, SO_RCVBUF, &plan->buffer_bytes, sizeof(int));
    }
    getsockopt(plan->reserved[1], SOL_SOCKET, SO_RCVBUF, &plan->granted_bytes,
               &(socklen_t){sizeof(int)});

    plan->written = pair_topic(plan, config->role == WB_INITIATOR);
    plan->read = pair_topic(plan, config->role != WB_INITIATOR);
    snprintf(plan->own.host, sizeof plan->own.host, "%s", host);
    snprintf(address, WB_ADDRESS_MAX, "%s:%u", host, plan->own.port);
    return WB_OK;
}

wb_status link_connect(link_plan *plan, const char *address)
{
    if (plan->reserved[0] < 0 || plan->peer_count == WB_MAX_NODES) {
        return WB_OK;
    }
    link_address *peer = &plan->peers[plan->peer_count];
    if (sscanf(address, "%15[0-9.]:%hu", peer->host, &peer->port) != 2) {
        return plugin_fail(plan->config, WB_FAILED, "%s is no IPv4 address and port", address);
    }
    plan->peer_count++;
    return WB_OK;
}

void link_free_ports(link_plan *plan)
{
    for (size_t at = 0; at < PLUGIN_COUNT(plan->reserved); at++) {
        if (plan->reserved[at] >= 0) {
            close(plan->reserved[at]);
        }
        plan->reserved[at] = -1;
    }
}

void link_note_buffer(link_plan *plan)
{
    /* Neither library tells its sockets, but a worker has few files open. */
    for (int fd = 0; plan->buffer_bytes == 0 && !plan->over_shm && fd < FD_SETSIZE; fd++) {
        struct sockaddr_in bound = {0};
        int type = 0;
        if (getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) == 0 &&
            bound.sin_family == AF_INET && ntohs(bound.sin_port) == plan->data_port &&
            getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
            type == SOCK_DGRAM) {
            getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &plan->granted_bytes, &(socklen_t){sizeof(int)});
            return;
        }
    }
}

void link_close(link_plan *plan)
{
    link_free_ports(plan);
    profile_free(&plan->profile);
}

uint32_t link_window(const link_plan *plan, const link_topic *topic, bool unthrottled)
{
    const uint32_t most = topic->depth == 0 ? MAX_WINDOW : (uint32_t)topic->depth;
    const uint32_t held = plugin_messages_in(topic->payload_bytes, 32 * PLUGIN_MIB, 1, most);
    if (!unthrottled) {
        return held;
    }
    /* The kernel charges a datagram up to twice its size, plus its bookkeeping. */
    const size_t fitting = (size_t)plan->granted_bytes / (2 * topic->payload_bytes + 2048);
    return fitting < 1 ? 1 : fitting < held ? (uint32_t)fitting : held;
}

bool link_unwrap(const void *sample, size_t length, wb_message *message)
{
    const uint8_t *bytes = sample;
    if (length < LINK_HEADER_BYTES) {
        return false;
    }
    uint32_t count;
    memcpy(&count, bytes + LINK_HEADER_BYTES - sizeof count, sizeof count);
    /* The lowest bit of the encapsulation's id says little-endian. */
    count = (bytes[1] & 1) != 0 ? le32toh(count) : be32toh(count);
    *message = (wb_message){bytes + LINK_HEADER_BYTES, count};
    return count <= length - LINK_HEADER_BYTES;
}

void link_note_ignored(link_plan *plan, const char *setting)
{
    const size_t used = strlen(plan->ignored);
    snprintf(plan->ignored + used, sizeof plan->ignored - used, "%s%s", used > 0 ? ", " : "",
             setting);
}

void link_note_variable(link_plan *plan, const char *name)
{
    const char *value = getenv(name);
    if (value != NULL && value[0] != '\0') {
        link_note_ignored(plan, name);
    }
}

void link_describe(const link_plan *plan, const wb_describer *describer)
{
    static const char *const tunings[] = {"defaults", "tuned", "partial"};
    describer->text(describer->context, "tuning", tunings[plan->tuning]);
    profile_describe(&plan->profile, describer);
    describer->text(describer->context, "path", plan->over_shm ? "shm" : "udp");
    if (!plan->over_shm) {
        describer->number(describer->context, "receive_buffer_bytes", plan->granted_bytes);
    }
    if (!plan->over_shm && plan->datagram_bytes != 0) {
        describer->number(describer->context, "datagram_bytes", plan->datagram_bytes);
    }
    if (plan->lease_ns != 0) {
        describer->number(describer->context, "lease_ns", plan->lease_ns);
    }
    if (plan->ignored[0] != '\0') {
        char warning[WB_ERROR_MAX];
        snprintf(warning, sizeof warning,
                 "%s had no effect: the plugin configures the library itself, from --opt. "
                 "--opt profile=FILE loads a file",
                 plan->ignored);
        describer->text(describer->context, "warning_ignored", warning);
    }
}

void link_describe_qos(bool reliable, int32_t depth, uint32_t window, const wb_describer *describer)
{
    describer->text(describer->context, "reliability", reliable ? "reliable" : "best_effort");
    describer->text(describer->context, "history", depth == 0 ? "keep_all" : "keep_last");
    if (depth != 0) {
        describer->number(describer->context, "depth", depth);
    }
    describer->number(describer->context, "window_messages", window);
}
