/* What the parts of the scenario reader share. */
#ifndef WB_CODEC_SCENARIO_INTERNAL_H
#define WB_CODEC_SCENARIO_INTERNAL_H

#include "codec/scenario.h"

typedef enum wb_yaml_kind { WB_YAML_TEXT, WB_YAML_LIST, WB_YAML_MAP } wb_yaml_kind;

/* A value of the file, with aliases replaced by what they stand for. */
typedef struct wb_yaml {
    wb_yaml_kind kind;
    unsigned line;    /* of its key, if it has one */
    const char *key;  /* under which it stands; an item of a list has the list's */
    const char *text; /* trimmed; "" for a null, a list or a map */
    struct wb_yaml *items;
    size_t count;
} wb_yaml;

typedef struct wb_scenario_reader {
    wb_pool *pool;    /* the graph's */
    wb_pool *scratch; /* freed when the file has been read */
    const wb_scenario_options *options;
    wb_graph *graph;
    wb_warnings *warnings;
    wb_error *error;
} wb_scenario_reader;

#define wb_scenario_fail(reader, line, ...)                                                        \
    wb_graph_fail((reader)->graph, line, (reader)->error, __VA_ARGS__)

/* scenario_tree.c. JSON is YAML too, so both formats come through here and have line numbers. */
wb_status wb_scenario_load(wb_scenario_reader *reader, const char *text, size_t length,
                           wb_yaml *root);

/* scenario_values.c */

void wb_scenario_warn(wb_scenario_reader *reader, const char *kind, unsigned line,
                      const char *format, ...) WB_PRINTF(4, 5);

/* The search for what a mistyped word was meant to be. Set `word`, then offer each candidate. */
typedef struct wb_near_miss {
    const char *word;
    const char *best; /* NULL while none is near */
    size_t edits;
} wb_near_miss;

void wb_near_miss_offer(wb_near_miss *miss, const char *candidate);
/* "; did you mean 'size'?", or "". */
const char *wb_near_miss_hint(wb_scenario_reader *reader, const wb_near_miss *miss);

/* An empty value passes as an empty list or map. */
wb_status wb_scenario_expect(wb_scenario_reader *reader, const wb_yaml *value, wb_yaml_kind kind);

/* Finds the value of each of `keys` in a map, or NULL, whatever their letter case and through `<<`.
 * An unknown or repeated key is a fault. `what` names the map, as "a topic". */
wb_status wb_scenario_fields(wb_scenario_reader *reader, const wb_yaml *map, const char *what,
                             const char *const *keys, size_t count, const wb_yaml **values);

/* Gives `status`, which is that of parsing the value's text, with the place before its cause. */
wb_status wb_scenario_parsed(wb_scenario_reader *reader, const wb_yaml *value, wb_status status);

/* Whether it can name a node, a topic or a host. */
wb_status wb_scenario_check_name(wb_scenario_reader *reader, unsigned line, const char *name);

/* These append to the graph, and refuse a bad name, a repeated one, and one too many. */
wb_status wb_scenario_add_node(wb_scenario_reader *reader, wb_graph_node node);
wb_status wb_scenario_add_topic(wb_scenario_reader *reader, unsigned line, const char *title);
wb_status wb_scenario_join(wb_scenario_reader *reader, unsigned line, wb_graph_topic *topic,
                           size_t node, bool publishes);

/* The two formats. Each fills an empty graph. */
wb_status wb_scenario_read_native(wb_scenario_reader *reader, const wb_yaml *root);
wb_status wb_scenario_read_irobot(wb_scenario_reader *reader, const wb_yaml *root);

/* scenario_hosts.c: the `hosts` of a file, which may be NULL, together with those of the options.
 */
typedef struct wb_scenario_hosts {
    wb_graph_host *items; /* the first is "local" */
    size_t count;
} wb_scenario_hosts;

wb_status wb_scenario_read_hosts(wb_scenario_reader *reader, const wb_yaml *map,
                                 wb_scenario_hosts *hosts);
/* The place in the graph of the host that `name` names. With `add`, it joins the graph if it is
 * not there yet; without, that is a fault. */
wb_status wb_scenario_find_host(wb_scenario_reader *reader, const wb_scenario_hosts *hosts,
                                const wb_yaml *name, bool add, size_t *place);
void wb_scenario_warn_of_idle_hosts(wb_scenario_reader *reader, const wb_scenario_hosts *hosts);

#endif
