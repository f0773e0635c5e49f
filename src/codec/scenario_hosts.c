/* The hosts of a scenario, from its file and from the command line. */
#include "codec/scenario_internal.h"

#include <string.h>
#include <strings.h>

/* `count` when it is not there. */
static size_t place_of(const wb_graph_host *hosts, size_t count, const char *name)
{
    size_t at = 0;
    while (at < count && strcasecmp(hosts[at].name, name) != 0) {
        at++;
    }
    return at;
}

static void set_host(wb_scenario_reader *reader, wb_scenario_hosts *hosts, wb_graph_host host)
{
    const size_t at = place_of(hosts->items, hosts->count, host.name);
    if (at == hosts->count) {
        (void)WB_APPEND(reader->scratch, hosts->items, hosts->count);
    }
    hosts->items[at] = (wb_graph_host){wb_pool_text(reader->pool, "%s", at ? host.name : "local"),
                                       wb_pool_text(reader->pool, "%s", host.address),
                                       wb_pool_text(reader->pool, "%s", host.launch), host.line};
}

static wb_status read_host(wb_scenario_reader *reader, const wb_yaml *entry,
                           wb_scenario_hosts *hosts)
{
    enum { ADDR, LAUNCH, KEYS };
    static const char *const keys[KEYS] = {"addr", "launch"};
    const wb_yaml *values[KEYS];
    WB_TRY(wb_scenario_check_name(reader, entry->line, entry->key));
    WB_TRY(wb_scenario_fields(reader, entry, "a host", keys, KEYS, values));
    const char *texts[KEYS] = {"", ""};
    for (size_t at = 0; at < KEYS; at++) {
        if (values[at] != NULL) {
            WB_TRY(wb_scenario_expect(reader, values[at], WB_YAML_TEXT));
            texts[at] = values[at]->text;
        }
    }
    const size_t at = place_of(hosts->items, hosts->count, entry->key);
    if (at < hosts->count && hosts->items[at].line > 0) {
        return wb_scenario_fail(reader, entry->line, "host '%s' is given twice, first on line %u",
                                entry->key, hosts->items[at].line);
    }
    if (at == WB_MAX_HOSTS) {
        return wb_scenario_fail(reader, entry->line, "host '%s' is over the limit of %d hosts",
                                entry->key, WB_MAX_HOSTS);
    }
    set_host(reader, hosts, (wb_graph_host){entry->key, texts[ADDR], texts[LAUNCH], entry->line});
    return WB_OK;
}

wb_status wb_scenario_read_hosts(wb_scenario_reader *reader, const wb_yaml *map,
                                 wb_scenario_hosts *hosts)
{
    *hosts = (wb_scenario_hosts){0};
    set_host(reader, hosts, (wb_graph_host){"local", "", "", 0});
    if (map != NULL) {
        WB_TRY(wb_scenario_expect(reader, map, WB_YAML_MAP));
        for (size_t at = 0; at < map->count; at++) {
            WB_TRY(read_host(reader, &map->items[at], hosts));
        }
    }
    for (size_t at = 0; at < reader->options->host_count; at++) {
        wb_graph_host given = reader->options->hosts[at];
        given.line = 0;
        set_host(reader, hosts, given);
    }
    *WB_APPEND(reader->pool, reader->graph->hosts, reader->graph->host_count) = hosts->items[0];
    return WB_OK;
}

wb_status wb_scenario_find_host(wb_scenario_reader *reader, const wb_scenario_hosts *hosts,
                                const wb_yaml *name, bool add, size_t *place)
{
    wb_graph *graph = reader->graph;
    WB_TRY(wb_scenario_expect(reader, name, WB_YAML_TEXT));
    const size_t known = place_of(hosts->items, hosts->count, name->text);
    if (known == hosts->count) {
        wb_near_miss miss = {.word = name->text};
        for (size_t at = 0; at < hosts->count; at++) {
            wb_near_miss_offer(&miss, hosts->items[at].name);
        }
        return wb_scenario_fail(reader, name->line, "unknown host '%.128s'%s", name->text,
                                miss.best != NULL ? wb_near_miss_hint(reader, &miss)
                                                  : "; list it under `hosts`");
    }
    const wb_graph_host *host = &hosts->items[known];
    *place = place_of(graph->hosts, graph->host_count, host->name);
    if (*place < graph->host_count) {
        return WB_OK;
    }
    if (!add) {
        return wb_scenario_fail(reader, name->line, "no node runs on host '%s'", host->name);
    }
    if (host->line > 0 && host->launch[0] != '\0' && !reader->options->allow_launch) {
        return wb_scenario_fail(reader, host->line,
                                "the `launch` of host '%s' runs a command; read it, and pass "
                                "--allow-launch if you trust it",
                                host->name);
    }
    *WB_APPEND(reader->pool, graph->hosts, graph->host_count) = *host;
    return WB_OK;
}

void wb_scenario_warn_of_idle_hosts(wb_scenario_reader *reader, const wb_scenario_hosts *hosts)
{
    const wb_graph *graph = reader->graph;
    for (size_t at = 0; at < hosts->count; at++) {
        const wb_graph_host *host = &hosts->items[at];
        if (place_of(graph->hosts, graph->host_count, host->name) == graph->host_count) {
            wb_scenario_warn(reader, "ignored", host->line,
                             "host '%s' is ignored: no node runs on it", host->name);
        }
    }
}
