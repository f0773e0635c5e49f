#include "controller/link_probe.h"

#include "controller/exchange.h"

static wb_status probe(wb_agent_pool *agents, wb_pool *pool, wb_far_link *link, wb_probe_task task,
                       wb_error *error)
{
    const wb_spec blank = wb_spec_blank();
    wb_job job = wb_job_of(&blank);
    job.probe = task;
    job.initiator_address = link->addresses[WB_INITIATOR];
    job.responder_address = link->addresses[WB_RESPONDER];
    job.ports = link->ports;
    job.network = link->network;
    wb_round_node nodes[] = {
        {.name = "the far probe", .agent = link->agents[WB_RESPONDER], .job = job},
        {.name = "the probe", .agent = link->agents[WB_INITIATOR], .job = job}};
    nodes[0].job.responder = true;
    wb_exchange exchange = {.nodes = nodes,
                            .node_count = WB_COUNT(nodes),
                            .flows = &(wb_flow){.from = 1, .to = 0},
                            .flow_count = 1};
    WB_TRY(wb_exchange_measure(agents, pool, &exchange, error));
    link->latest = nodes[1].report->clock;
    if (task == WB_PROBE_LINK) {
        link->network = nodes[1].report->network;
        link->earliest = link->latest;
    }
    return WB_OK;
}

wb_status wb_link_probe(wb_agent_pool *agents, wb_far_link *link, wb_error *error)
{
    const wb_status status = probe(agents, agents->lasting_pool, link, WB_PROBE_LINK, error);
    if (status == WB_FAILED && !agents->broken) {
        wb_error_prefix(error, "the link between %s and %s", link->addresses[WB_INITIATOR],
                        link->addresses[WB_RESPONDER]);
    }
    return status;
}

wb_status wb_link_read_clock(wb_agent_pool *agents, wb_far_link *link, wb_error *error)
{
    wb_pool *pool = wb_pool_new();
    const wb_status status = probe(agents, pool, link, WB_PROBE_CLOCK, error);
    wb_pool_free(pool);
    if (status != WB_OK && !agents->broken) {
        wb_error_prefix(error, "the link between %s and %s is lost", link->addresses[WB_INITIATOR],
                        link->addresses[WB_RESPONDER]);
    }
    return status == WB_OK ? WB_OK : WB_FAILED;
}

int64_t wb_links_delay_ns(wb_far_links links, size_t payload_bytes)
{
    int64_t longest_ns = 0;
    for (size_t at = 0; at < links.count; at++) {
        const wb_network *network = links.items[at].network;
        if (network != NULL) {
            const int64_t own_ns =
                network->round_trip_ns + wb_network_transit_ns(network, payload_bytes);
            longest_ns = WB_MAX(longest_ns, own_ns);
        }
    }
    return longest_ns;
}
