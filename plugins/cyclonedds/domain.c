#include "cyclonedds/domain.h"

#include "common/roudi.h"

#include <dds/version.h>

#include <inttypes.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    HEADERS_BYTES = 128,     /* what Cyclone puts in a datagram beside one fragment */
    SHM_HEADER_BYTES = 1024, /* and at most in a chunk of iceoryx's beside the message */
    SHM_MAX_DEPTH = 16,
    PEER_XML_BYTES = 48
};

wb_status cyclone_fail(const link_plan *plan, const char *action, dds_return_t code)
{
    return plugin_fail(plan->config, WB_FAILED, "Cyclone DDS cannot %s: %s", action,
                       dds_strretcode(code));
}

/* With other QoS, Cyclone would quietly go back to UDP. */
static wb_status check_shm(const link_plan *plan)
{
    for (uint32_t at = 0; at < (plan->graph != NULL ? plan->graph->topic_count : 1); at++) {
        const int32_t depth = plan->graph != NULL ? link_graph_topic(plan, at).depth : plan->depth;
        if (depth == 0 || depth > SHM_MAX_DEPTH) {
            return plugin_fail(plan->config, WB_UNSUPPORTED,
                               "path=shm needs history=keep_last and a depth of at most %d",
                               SHM_MAX_DEPTH);
        }
    }
    return WB_OK;
}

wb_status cyclone_service(const wb_config *config, const wb_node_config *graph, wb_service *service)
{
    link_plan plan;
    wb_status status = link_read_options(&plan, config, graph);
    if (status != WB_OK || !plan.over_shm) {
        return status;
    }
    status = check_shm(&plan);
    if (status != WB_OK) {
        return status;
    }
    if (graph == NULL) {
        return roudi_describe_for_pair(config, SHM_HEADER_BYTES, service);
    }
    /* A reader has iceoryx's queue, and a history that may be older. */
    roudi_pool needs[WB_MAX_TOPICS];
    for (uint32_t at = 0; at < graph->topic_count; at++) {
        const wb_topic *topic = graph->topics[at];
        const uint32_t held = (uint32_t)link_graph_topic(&plan, at).depth + 2;
        needs[at] = (roudi_pool){topic->payload_bytes + SHM_HEADER_BYTES,
                                 held * (topic->subscriber_count + 2) + 2 * topic->publisher_count};
    }
    return roudi_describe_for_graph(graph, needs, service);
}

static wb_status prepare_shm(const link_plan *plan)
{
    const wb_status status = check_shm(plan);
    char runtime[64];
    snprintf(runtime, sizeof runtime, "iceoryx_rt_%d_*", getpid());
    return status == WB_OK ? roudi_attend(plan->config, runtime) : status;
}

/* Cyclone ends its receive threads with a datagram to itself, and waits for ever if that is lost.
 */
static wb_status check_loopback(const link_plan *plan)
{
    struct ifreq request = {.ifr_name = "lo"};
    if (ioctl(plan->reserved[0], SIOCGIFFLAGS, &request) == 0 &&
        (request.ifr_flags & IFF_UP) == 0) {
        return plugin_fail(plan->config, WB_FAILED,
                           "Cyclone DDS needs loopback, which is down; run `ip link set lo up`");
    }
    return WB_OK;
}

wb_status cyclone_prepare(link_plan *plan, const wb_config *config, const wb_node_config *graph,
                          char address[WB_ADDRESS_MAX])
{
    plugin_keep_freed_memory(config);
    wb_status status = link_open(plan, config, graph, address);
    if (status == WB_OK) {
        status = check_loopback(plan);
    }
    if (status == WB_OK && plan->over_shm) {
        status = prepare_shm(plan);
    }
    if (status != WB_OK) {
        link_close(plan);
    }
    link_note_variable(plan, "CYCLONEDDS_URI");
    return status;
}

static dds_entity_t create_domain(const link_plan *plan)
{
    char peers[WB_MAX_NODES * PEER_XML_BYTES] = "";
    for (size_t at = 0, used = 0; at < plan->peer_count; at++) {
        used += (size_t)snprintf(peers + used, PEER_XML_BYTES, "<Peer address=\"%s:%d\"/>",
                                 plan->peers[at].host, plan->peers[at].port);
    }
    char lease[64] = "";
    if (plan->lease_ns != 0) {
        snprintf(lease, sizeof lease, "<LeaseDuration>%" PRId64 "ns</LeaseDuration>",
                 plan->lease_ns);
    }
    /* As much as the reader's socket holds. By default the limit starts at 30 kB and adapts, so a
     * short round would measure the climb. */
    const int unacknowledged_bytes = plan->granted_bytes / 2;
    /* A port is Base plus its offset. */
    char xml[2048 + sizeof peers];
    snprintf(xml, sizeof xml,
             "<General>"
             "<Interfaces><NetworkInterface address=\"%s\"/></Interfaces>"
             "<AllowMulticast>false</AllowMulticast>"
             "<MaxMessageSize>%dB</MaxMessageSize><MaxRexmitMessageSize>%dB</MaxRexmitMessageSize>"
             "<FragmentSize>%dB</FragmentSize>"
             "</General>"
             "<Discovery>"
             "<ParticipantIndex>0</ParticipantIndex>"
             "<Ports><Base>1</Base><UnicastMetaOffset>%d</UnicastMetaOffset>"
             "<UnicastDataOffset>%d</UnicastDataOffset></Ports>"
             "<Peers>%s</Peers>"
             "<SPDPInterval>1s</SPDPInterval>%s"
             "</Discovery>"
             "<Internal>"
             "<SocketReceiveBufferSize max=\"%dB\"/><SocketSendBufferSize max=\"%dB\"/>"
             "<WriteBatch>%s</WriteBatch>"
             "<Watermarks><WhcHigh>%dB</WhcHigh><WhcHighInit>%dB</WhcHighInit></Watermarks>"
             "</Internal>"
             "%s",
             plan->own.host, plan->datagram_bytes, plan->datagram_bytes,
             (plan->datagram_bytes - HEADERS_BYTES) & ~3, plan->own.port - 1, plan->data_port - 1,
             peers, lease, plan->buffer_bytes, plan->buffer_bytes,
             plan->config->batch > 1 ? "true" : "false", unacknowledged_bytes, unacknowledged_bytes,
             plan->over_shm
                 ? "<SharedMemory><Enable>true</Enable><LogLevel>error</LogLevel></SharedMemory>"
                 : "");
    return dds_create_domain(0, xml);
}

wb_status cyclone_join(link_plan *plan, dds_entity_t *domain, dds_entity_t *participant)
{
    link_close(plan);
    *domain = create_domain(plan);
    if (*domain < 0) {
        return plugin_fail(plan->config, WB_FAILED,
                           "Cyclone DDS cannot start on %s; is that an address of this host?",
                           plan->own.host);
    }
    *participant = dds_create_participant(0, NULL, NULL);
    return *participant < 0 ? cyclone_fail(plan, "make a participant", *participant) : WB_OK;
}

void cyclone_describe_domain(const link_plan *plan, const wb_describer *describer)
{
    describer->text(describer->context, "library_version", DDS_VERSION);
    link_describe(plan, describer);
}
