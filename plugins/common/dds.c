#include "common/dds.h"

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTION_RELIABILITY,
    OPTION_HISTORY,
    OPTION_DEPTH,
    OPTION_PATH,
    OPTION_BUFFER,
    OPTION_DATAGRAM
};
enum { MAX_WINDOW = 4096 };

const wb_option link_options[LINK_OPTIONS] = {
    [OPTION_RELIABILITY] = {"reliability", WB_OPTION_CHOICE, "reliable", "reliable|best_effort",
                            "the reliability of both writers and readers"},
    [OPTION_HISTORY] = {"history", WB_OPTION_CHOICE, "keep_all", "keep_all|keep_last",
                        "the history of both writers and readers"},
    [OPTION_DEPTH] = {"depth", WB_OPTION_NUMBER, "16", NULL, "samples that keep_last keeps"},
    [OPTION_PATH] = {"path", WB_OPTION_CHOICE, "udp", "udp|shm",
                     "what carries the samples; discovery is always over UDP"},
    [OPTION_BUFFER] = {"buffer", WB_OPTION_SIZE, "4MiB", NULL,
                       "socket buffer to ask for; net.core.rmem_max caps it"},
    [OPTION_DATAGRAM] = {"datagram", WB_OPTION_SIZE, "65500B", NULL,
                         "the largest UDP datagram; 1472 avoids IP fragments on Ethernet"}};

static wb_status read_options(link_plan *plan)
{
    const wb_config *config = plan->config;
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
    if (datagram_bytes < 1400 || datagram_bytes > 65500) {
        return plugin_fail(config, WB_BAD_INPUT, "datagram is from 1400B to 65500B");
    }
    plan->datagram_bytes = (int)datagram_bytes;
    plan->reliable = config->options[OPTION_RELIABILITY].number == 0;
    plan->keeps_all = config->options[OPTION_HISTORY].number == 0;
    plan->depth = (int32_t)depth;
    plan->over_shm = config->options[OPTION_PATH].number != 0;
    plan->buffer_bytes = (int)buffer_bytes;
    if (plan->over_shm && config->local_host != NULL) {
        return plugin_fail(config, WB_UNSUPPORTED, "path=shm cannot cross hosts");
    }
    return WB_OK;
}

/* On every address, since that is what Cyclone DDS will bind. */
static wb_status reserve_port(const wb_config *config, int *fd, uint16_t *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    *fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (*fd < 0 || bind(*fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        getsockname(*fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0) {
        return plugin_fail(config, WB_FAILED, "cannot get a UDP port: %s", strerror(errno));
    }
    *port = ntohs(address.sin_port);
    return WB_OK;
}

wb_status link_open(link_plan *plan, const wb_config *config, char address[WB_ADDRESS_MAX])
{
    *plan = (link_plan){.config = config, .reserved = {-1, -1}};
    const char *host = config->local_host != NULL ? config->local_host : "127.0.0.1";
    if (inet_pton(AF_INET, host, &(struct in_addr){0}) != 1) {
        return plugin_fail(config, WB_UNSUPPORTED, "it runs over IPv4 only, and %s is not", host);
    }
    wb_status status = read_options(plan);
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
    setsockopt(plan->reserved[1], SOL_SOCKET, SO_RCVBUF, &plan->buffer_bytes, sizeof(int));
    getsockopt(plan->reserved[1], SOL_SOCKET, SO_RCVBUF, &plan->granted_bytes,
               &(socklen_t){sizeof(int)});

    const bool pings = config->role == WB_INITIATOR;
    snprintf(plan->write_topic, LINK_NAME_MAX, "wirebench_%s_%s", config->run_id,
             pings ? "ping" : "pong");
    snprintf(plan->read_topic, LINK_NAME_MAX, "wirebench_%s_%s", config->run_id,
             pings ? "pong" : "ping");
    snprintf(plan->own.host, sizeof plan->own.host, "%s", host);
    snprintf(address, WB_ADDRESS_MAX, "%s:%u", host, plan->own.port);
    return WB_OK;
}

wb_status link_connect(link_plan *plan, const char *address)
{
    link_close(plan);
    if (sscanf(address, "%15[0-9.]:%hu", plan->peer.host, &plan->peer.port) != 2) {
        return plugin_fail(plan->config, WB_FAILED, "%s is no IPv4 address and port", address);
    }
    return WB_OK;
}

void link_close(link_plan *plan)
{
    for (size_t at = 0; at < PLUGIN_COUNT(plan->reserved); at++) {
        if (plan->reserved[at] >= 0) {
            close(plan->reserved[at]);
        }
        plan->reserved[at] = -1;
    }
}

uint32_t link_window(const link_plan *plan, bool unthrottled)
{
    const uint32_t most = plan->keeps_all ? MAX_WINDOW : (uint32_t)plan->depth;
    const uint32_t held = plugin_messages_in(plan->config, 32 * PLUGIN_MIB, 1, most);
    if (!unthrottled) {
        return held;
    }
    /* The kernel charges a datagram up to twice its size, plus its bookkeeping. */
    const size_t fitting =
        (size_t)plan->granted_bytes / (2 * plan->config->max_payload_bytes + 2048);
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

void link_describe(const link_plan *plan, bool reliable, int32_t depth, uint32_t window,
                   const wb_describer *describer)
{
    describer->text(describer->context, "reliability", reliable ? "reliable" : "best_effort");
    describer->text(describer->context, "history", depth == 0 ? "keep_all" : "keep_last");
    if (depth != 0) {
        describer->number(describer->context, "depth", depth);
    }
    describer->text(describer->context, "path", plan->over_shm ? "shm" : "udp");
    describer->number(describer->context, "window_messages", window);
    if (!plan->over_shm) {
        describer->number(describer->context, "receive_buffer_bytes", plan->granted_bytes);
        describer->number(describer->context, "datagram_bytes", plan->datagram_bytes);
    }
}
