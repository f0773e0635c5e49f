#include "controller/clocks.h"

#include "base/clock.h"

enum { EXCHANGES = 4 };

/* A host that is lost keeps the reading that it had. */
static wb_status ask_agent(wb_agent_pool *agents, wb_far_link *link, wb_error *error)
{
    wb_agent *agent = link->agents[WB_RESPONDER];
    wb_clock_reading reading = {0};
    for (int exchange = 0; exchange < EXCHANGES; exchange++) {
        agent->clock = NULL;
        agent->asked = true;
        const int64_t asked_ns = wb_now_ns();
        wb_agents_send(agents, agent, &(wb_control){.type = WB_CONTROL_CLOCK});
        while (agent->clock == NULL && !agent->lost) {
            WB_TRY(wb_agents_listen(agents, error));
        }
        agent->asked = false;
        if (agent->clock != NULL) {
            const int64_t now = wb_now_ns();
            wb_clock_reading_add(&reading, asked_ns, agent->clock->time_ns, now);
            link->latest = reading;
            link->control_trip_ns =
                exchange == 0 ? now - asked_ns : WB_MIN(link->control_trip_ns, now - asked_ns);
        }
    }
    return WB_OK;
}

static bool reads_over_link(wb_agent_pool *agents, wb_far_link *link)
{
    wb_error ignored;
    return link->network != NULL && wb_link_read_clock(agents, link, &ignored) == WB_OK;
}

wb_status wb_clocks_begin(wb_agent_pool *agents, wb_far_links links, wb_error *error)
{
    for (wb_far_link *link = links.items; link < links.items + links.count; link++) {
        if (link->control_trip_ns == 0 && link->network != NULL) {
            WB_TRY(ask_agent(agents, link, error));
        }
        if (!reads_over_link(agents, link)) {
            WB_TRY(ask_agent(agents, link, error));
        }
        link->earliest = link->earliest.back.near_ns != 0 ? link->earliest : link->latest;
        link->before = link->latest;
        link->map = wb_clock_map_fit(&link->earliest, &link->before);
        link->error_ns = 0;
    }
    return WB_OK;
}

/* Each reading gives a true bound, so the least holds. */
static void bound_error(wb_far_link *link)
{
    const int64_t error_ns = wb_clock_map_error_ns(&link->map, &link->before, &link->latest);
    link->error_ns = link->error_ns == 0 ? error_ns : WB_MIN(link->error_ns, error_ns);
}

wb_status wb_clocks_ask_agents(wb_agent_pool *agents, wb_far_links links, wb_error *error)
{
    for (wb_far_link *link = links.items; link < links.items + links.count; link++) {
        WB_TRY(ask_agent(agents, link, error));
        bound_error(link);
    }
    return WB_OK;
}

wb_status wb_clocks_end(wb_agent_pool *agents, wb_far_links links, wb_error *error)
{
    for (wb_far_link *link = links.items; link < links.items + links.count; link++) {
        if (!agents->broken && reads_over_link(agents, link)) {
            bound_error(link);
        } else if (link->error_ns == 0) {
            WB_TRY(wb_clocks_ask_agents(agents, (wb_far_links){link, 1}, error));
        }
    }
    return WB_OK;
}

int64_t wb_clocks_error_ns(wb_far_links links)
{
    int64_t worst_ns[2] = {0};
    for (size_t at = 0; at < links.count; at++) {
        const int64_t own_ns = links.items[at].error_ns;
        worst_ns[1] = WB_MAX(worst_ns[1], WB_MIN(own_ns, worst_ns[0]));
        worst_ns[0] = WB_MAX(worst_ns[0], own_ns);
    }
    return worst_ns[0] + worst_ns[1];
}

int64_t wb_clocks_control_trip_ns(wb_far_links links)
{
    int64_t longest_ns = 0;
    for (size_t at = 0; at < links.count; at++) {
        longest_ns = WB_MAX(longest_ns, links.items[at].control_trip_ns);
    }
    return longest_ns;
}
