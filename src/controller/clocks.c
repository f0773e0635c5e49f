#include "controller/clocks.h"

#include "base/clock.h"

enum { EXCHANGES = 4 };

/* Whether its answer is still awaited. */
static bool take_answer(wb_far_link *link, int64_t asked_ns, bool first)
{
    wb_agent *agent = link->agents[WB_RESPONDER];
    if (agent->asked && agent->clock != NULL) {
        const int64_t now = wb_now_ns();
        link->latest = first ? (wb_clock_reading){0} : link->latest;
        wb_clock_reading_add(&link->latest, asked_ns, agent->clock->time_ns, now);
        link->control_trip_ns =
            first ? now - asked_ns : WB_MIN(link->control_trip_ns, now - asked_ns);
    }
    agent->asked &= agent->clock == NULL && agent->lost == NULL;
    return agent->asked;
}

/* All at once. A host that is lost keeps the reading that it had. */
static wb_status ask_agents(wb_agent_pool *agents, wb_far_links links, wb_error *error)
{
    int64_t asked_ns[WB_MAX_AGENTS];
    for (int exchange = 0; exchange < EXCHANGES; exchange++) {
        size_t awaited = 0;
        for (size_t at = 0; at < links.count; at++) {
            wb_agent *agent = links.items[at].agents[WB_RESPONDER];
            agent->clock = NULL;
            asked_ns[at] = wb_now_ns();
            wb_agents_send(agents, agent, &(wb_control){.type = WB_CONTROL_CLOCK});
            agent->asked = agent->lost == NULL;
            awaited += agent->asked;
        }
        while (awaited > 0) {
            WB_TRY(wb_agents_listen(agents, error));
            awaited = 0;
            for (size_t at = 0; at < links.count; at++) {
                awaited += take_answer(&links.items[at], asked_ns[at], exchange == 0);
            }
        }
    }
    return WB_OK;
}

/* A launcher may well have another way there, so only this shows that the link has gone. */
static bool reads_over_link(wb_agent_pool *agents, wb_far_link *link)
{
    wb_agent *agent = link->agents[WB_RESPONDER];
    wb_error ignored;
    if (link->network == NULL || agent->lost != NULL) {
        return false;
    }
    const bool read = wb_link_read_clock(agents, link, &ignored) == WB_OK;
    if (!read && agents->outlives_far_hosts && !agents->broken) {
        wb_agents_lose(agents, agent,
                       wb_pool_text(agents->lasting_pool, "can no longer be reached at %s",
                                    link->addresses[WB_RESPONDER]));
    }
    return read;
}

wb_status wb_clocks_begin(wb_agent_pool *agents, wb_far_links links, wb_error *error)
{
    bool asks_all = false;
    for (size_t at = 0; at < links.count; at++) {
        const wb_far_link *link = &links.items[at];
        asks_all |= link->control_trip_ns == 0 || link->network == NULL;
    }
    if (asks_all) {
        WB_TRY(ask_agents(agents, links, error));
    }
    for (wb_far_link *link = links.items; link < links.items + links.count; link++) {
        if (link->network != NULL && !reads_over_link(agents, link)) {
            WB_TRY(ask_agents(agents, (wb_far_links){link, 1}, error));
        }
        link->earliest = link->earliest.back.near_ns != 0 ? link->earliest : link->latest;
        link->before = link->latest;
        link->map = wb_clock_map_fit(&link->earliest, &link->before);
        link->error_ns = 0;
        link->absent = link->agents[WB_RESPONDER]->lost != NULL;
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
    WB_TRY(ask_agents(agents, links, error));
    for (wb_far_link *link = links.items; link < links.items + links.count; link++) {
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
        /* A host that had no part in the round adds nothing. */
        const int64_t own_ns = links.items[at].absent ? 0 : links.items[at].error_ns;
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
