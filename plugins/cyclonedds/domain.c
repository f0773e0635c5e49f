#include "cyclonedds/domain.h"

#include "common/roudi.h"
#include "cyclonedds/settings.h"

#include <dds/ddsrt/log.h>

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    SHM_HEADER_BYTES =
        1024, /* what Cyclone puts at most in a chunk of iceoryx's beside the message */
    SHM_MAX_DEPTH = 16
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
    wb_status status = link_open(plan, config, graph, address);
    if (plan->tuning != LINK_DEFAULTS) {
        plugin_keep_freed_memory(config);
    }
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

/* The first error, or else the last warning: Cyclone only warns of some settings that stop it. */
typedef struct complaint {
    char text[WB_ERROR_MAX / 2];
    bool is_error;
} complaint;

static void keep_complaint(void *context, const dds_log_data_t *data)
{
    complaint *kept = context;
    if (!kept->is_error) {
        snprintf(kept->text, sizeof kept->text, "%.*s", (int)strcspn(data->message, "\n"),
                 data->message);
        kept->is_error = (data->priority & DDS_LC_ERROR) != 0;
    }
}

static wb_status create_domain(link_plan *plan, const char *xml, dds_entity_t *domain)
{
    complaint kept = {0};
    if (plan->profile.text != NULL) {
        dds_set_log_sink(keep_complaint, &kept);
    }
    *domain = dds_create_domain(0, xml);
    dds_set_log_sink(NULL, NULL);
    if (*domain >= 0) {
        return WB_OK;
    }
    if (kept.text[0] == '\0' || strstr(kept.text, plan->own.host) != NULL) {
        return plugin_fail(plan->config, WB_FAILED,
                           "Cyclone DDS cannot start on %s; is that an address of this host?",
                           plan->own.host);
    }
    char cause[WB_ERROR_MAX];
    snprintf(cause, sizeof cause, "is refused by Cyclone DDS: %s", kept.text);
    return profile_refuse(&plan->profile, plan->config, cause);
}

wb_status cyclone_join(link_plan *plan, dds_entity_t *domain, dds_entity_t *participant)
{
    char *xml = NULL;
    wb_status status = cyclone_write_settings(plan, &xml);
    link_free_ports(plan);
    if (status == WB_OK) {
        status = create_domain(plan, xml, domain);
    }
    free(xml);
    if (status != WB_OK) {
        return status;
    }
    link_note_buffer(plan);
    *participant = dds_create_participant(0, NULL, NULL);
    return *participant < 0 ? cyclone_fail(plan, "make a participant", *participant) : WB_OK;
}

void cyclone_describe_domain(const link_plan *plan, const wb_describer *describer)
{
    describer->text(describer->context, "library_version", DDS_VERSION);
    if (plan->tuning == LINK_TUNED) {
        describer->number(describer->context, "heartbeat_ns", LINK_TUNED_HEARTBEAT_NS);
    }
    link_describe(plan, describer);
}
