/* Keys, names and near misses, and adding to the graph: what both formats need. */
#include "codec/scenario_internal.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

void wb_scenario_warn(wb_scenario_reader *reader, const char *kind, unsigned line,
                      const char *format, ...)
{
    wb_error warning;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning.text, sizeof warning.text, format, arguments);
    va_end(arguments);
    wb_graph_locate(reader->graph, line, &warning);
    wb_warn(reader->warnings, kind, "%s", warning.text);
}

/* Whether at most `edits` letters must be added, dropped, changed or swapped. */
static bool is_within(const char *one, const char *other, size_t edits)
{
    while (*one != '\0' && tolower((unsigned char)*one) == tolower((unsigned char)*other)) {
        one++;
        other++;
    }
    if (*one == '\0' || *other == '\0') {
        return strlen(one) + strlen(other) <= edits;
    }
    return edits > 0 &&
           (is_within(one + 1, other, edits - 1) || is_within(one, other + 1, edits - 1) ||
            is_within(one + 1, other + 1, edits - 1) ||
            (one[0] == other[1] && one[1] == other[0] && is_within(one + 2, other + 2, edits - 1)));
}

void wb_near_miss_offer(wb_near_miss *miss, const char *candidate)
{
    const size_t length = strlen(miss->word);
    const size_t most = length < 5 ? 1 : length < 7 ? 2 : 3;
    for (size_t edits = 0; edits <= most && (miss->best == NULL || edits < miss->edits); edits++) {
        if (is_within(miss->word, candidate, edits)) {
            miss->best = candidate;
            miss->edits = edits;
        }
    }
}

const char *wb_near_miss_hint(wb_scenario_reader *reader, const wb_near_miss *miss)
{
    return miss->best == NULL ? ""
                              : wb_pool_text(reader->scratch, "; did you mean '%s'?", miss->best);
}

wb_status wb_scenario_expect(wb_scenario_reader *reader, const wb_yaml *value, wb_yaml_kind kind)
{
    static const char *const kinds[] = {"a single value", "a list", "a map of `key: value`"};
    const bool empty = value->count == 0 && value->text[0] == '\0';
    if (empty && kind == WB_YAML_TEXT) {
        return wb_scenario_fail(reader, value->line, "`%.64s` has no value", value->key);
    }
    if (!empty && value->kind != kind) {
        return wb_scenario_fail(reader, value->line, "expected %s in `%.64s`, but found %s",
                                kinds[kind], value->key, kinds[value->kind]);
    }
    return WB_OK;
}

static wb_status fail_key(wb_scenario_reader *reader, const wb_yaml *item, const char *what,
                          const char *const *keys, size_t count)
{
    wb_near_miss miss = {.word = item->key};
    wb_texts known = {0};
    for (size_t at = 0; at < count; at++) {
        wb_near_miss_offer(&miss, keys[at]);
        wb_texts_add(reader->scratch, &known, keys[at]);
    }
    const char *hint = wb_near_miss_hint(reader, &miss);
    if (strpbrk(item->key, ":=") != NULL) {
        hint = "; write `key: value`, with a space after the colon";
    } else if (item->kind == WB_YAML_TEXT && item->text[0] == '\0' && miss.best == NULL) {
        hint = "; within { } a comma ends a value, so write 1000 for 1,000 and [a, b] for a list";
    } else if (miss.best == NULL) {
        hint = wb_pool_text(reader->scratch, "; it takes %s",
                            wb_texts_join(reader->scratch, &known, ", "));
    }
    return wb_scenario_fail(reader, item->line, "unknown key '%.64s' in %s%s", item->key, what,
                            hint);
}

/* A map's own keys win over those that `<<` brings, and among those the first wins. */
static wb_status find_fields(wb_scenario_reader *reader, const wb_yaml *map, const char *what,
                             const char *const *keys, size_t count, const wb_yaml **values)
{
    WB_TRY(wb_scenario_expect(reader, map, WB_YAML_MAP));
    const wb_yaml *merge = NULL;
    for (const wb_yaml *item = map->items; map->count > 0 && item < map->items + map->count;
         item++) {
        for (const wb_yaml *earlier = map->items; earlier < item; earlier++) {
            if (strcasecmp(earlier->key, item->key) == 0) {
                return wb_scenario_fail(reader, item->line, "`%s` is given twice, first on line %u",
                                        item->key, earlier->line);
            }
        }
        size_t at = 0;
        while (at < count && strcasecmp(keys[at], item->key) != 0) {
            at++;
        }
        if (at < count) {
            values[at] = values[at] != NULL ? values[at] : item;
        } else if (strcmp(item->key, "<<") == 0) {
            merge = item;
        } else {
            return fail_key(reader, item, what, keys, count);
        }
    }
    if (merge != NULL && merge->kind != WB_YAML_LIST) {
        return find_fields(reader, merge, what, keys, count, values);
    }
    for (size_t at = 0; merge != NULL && at < merge->count; at++) {
        WB_TRY(find_fields(reader, &merge->items[at], what, keys, count, values));
    }
    return WB_OK;
}

wb_status wb_scenario_fields(wb_scenario_reader *reader, const wb_yaml *map, const char *what,
                             const char *const *keys, size_t count, const wb_yaml **values)
{
    for (size_t at = 0; at < count; at++) {
        values[at] = NULL;
    }
    return find_fields(reader, map, what, keys, count, values);
}

wb_status wb_scenario_parsed(wb_scenario_reader *reader, const wb_yaml *value, wb_status status)
{
    if (status == WB_OK) {
        return WB_OK;
    }
    WB_TRY(wb_scenario_expect(reader, value, WB_YAML_TEXT));
    return wb_scenario_fail(reader, value->line, "%s: %s", value->key, reader->error->text);
}

wb_status wb_scenario_check_name(wb_scenario_reader *reader, unsigned line, const char *name)
{
    if (name[0] == '\0' || strlen(name) > WB_MAX_NAME_BYTES) {
        return wb_scenario_fail(reader, line, "a name must have from 1 to %d bytes",
                                WB_MAX_NAME_BYTES);
    }
    if (strpbrk(name, " ,;=") != NULL || strstr(name, "\xc2\xa0") != NULL) {
        return wb_scenario_fail(reader, line,
                                "'%s' is not a name, which has no blank, comma, semicolon or `=`; "
                                "a list is written [a, b]",
                                name);
    }
    if (strcmp(name, "<<") == 0) {
        return wb_scenario_fail(reader, line, "`<<` works only within a topic, a node or a host");
    }
    return WB_OK;
}

static wb_status fail_repeated(wb_scenario_reader *reader, const char *what, unsigned line,
                               const char *name, unsigned first_line, const char *first_name)
{
    if (strcmp(name, first_name) != 0) {
        return wb_scenario_fail(reader, line,
                                "%s '%s' differs only in letter case from '%s' on line %u", what,
                                name, first_name, first_line);
    }
    return wb_scenario_fail(reader, line, "%s '%s' is given twice, first on line %u", what, name,
                            first_line);
}

wb_status wb_scenario_add_node(wb_scenario_reader *reader, wb_graph_node node)
{
    wb_graph *graph = reader->graph;
    WB_TRY(wb_scenario_check_name(reader, node.line, node.name));
    for (size_t at = 0; at < graph->node_count; at++) {
        const wb_graph_node *first = &graph->nodes[at];
        if (strcasecmp(first->name, node.name) == 0) {
            return fail_repeated(reader, "node", node.line, node.name, first->line, first->name);
        }
    }
    if (graph->node_count == WB_MAX_NODES) {
        return wb_scenario_fail(reader, node.line, "node '%s' is over the limit of %d nodes",
                                node.name, WB_MAX_NODES);
    }
    node.name = wb_pool_text(reader->pool, "%s", node.name);
    node.cpus = wb_pool_text(reader->pool, "%s", node.cpus);
    *WB_APPEND(reader->pool, graph->nodes, graph->node_count) = node;
    return WB_OK;
}

wb_status wb_scenario_add_topic(wb_scenario_reader *reader, unsigned line, const char *title)
{
    wb_graph *graph = reader->graph;
    WB_TRY(wb_scenario_check_name(reader, line, title));
    for (size_t at = 0; at < graph->topic_count; at++) {
        const wb_graph_topic *first = &graph->topics[at];
        if (strcasecmp(first->title, title) == 0) {
            return fail_repeated(reader, "topic", line, title, first->line, first->title);
        }
    }
    if (graph->topic_count == WB_MAX_TOPICS) {
        return wb_scenario_fail(reader, line, "topic '%s' is over the limit of %d topics", title,
                                WB_MAX_TOPICS);
    }
    *WB_APPEND(reader->pool, graph->topics, graph->topic_count) =
        (wb_graph_topic){.title = wb_pool_text(reader->pool, "%s", title), .line = line};
    return WB_OK;
}

wb_status wb_scenario_join(wb_scenario_reader *reader, unsigned line, wb_graph_topic *topic,
                           size_t node, bool publishes)
{
    wb_topic *ends = &topic->topic;
    const char *name = reader->graph->nodes[node].name;
    const bool published = wb_topic_has_publisher(ends, (uint32_t)node);
    if (published || wb_topic_has_subscriber(ends, (uint32_t)node)) {
        const char *twice = publishes ? "is twice a publisher of" : "is twice a subscriber of";
        return wb_scenario_fail(reader, line, "node '%s' %s topic '%s'", name,
                                published == publishes ? twice : "both publishes and subscribes to",
                                topic->title);
    }
    const uint32_t **list = publishes ? &ends->publishers : &ends->subscribers;
    uint32_t *count = publishes ? &ends->publisher_count : &ends->subscriber_count;
    uint32_t *nodes = wb_pool_grow(reader->pool, (void *)*list, *count, sizeof *nodes);
    uint32_t at = (*count)++;
    for (; at > 0 && nodes[at - 1] > node; at--) {
        nodes[at] = nodes[at - 1];
    }
    nodes[at] = (uint32_t)node;
    *list = nodes;
    return WB_OK;
}
