/* The sections of scenarios and of fanout. */
#include "report/sections.h"
#include "report/topics.h"

#include <jansson.h>
#include <stdlib.h>

static json_t *encode_topic(const wb_point *point)
{
    json_t *from = json_array();
    json_t *to = json_array();
    for (size_t at = 0; at < point->from.count; at++) {
        json_array_append_new(from, json_string(point->from.items[at]));
    }
    for (size_t at = 0; at < point->subscriber_count; at++) {
        const wb_subscriber *each = &point->subscribers[at];
        json_array_append_new(to, json_pack("{ss sf sf sf ss}", "node", each->node, "due",
                                            (double)each->received + (double)each->lost, "lost",
                                            (double)each->lost, "missed",
                                            (double)WB_MAX(each->missed_deadline, each->lost),
                                            "p99", wb_name_time(each->p99_ns).text));
    }
    return json_pack("{ss so so}", "name", point->spec.topic, "from", from, "to", to);
}

/* The data that page/graph.js draws: a view for each series. */
static void add_drawing(wb_section *section, const wb_group *group)
{
    json_t *views = json_array();
    for (size_t slot = 0; slot < group->series_count; slot++) {
        const wb_series *series = group->series[slot];
        json_t *topics = json_array();
        for (size_t at = 0; at < series->count; at++) {
            if (wb_has_deliveries(series->entries[at]->point)) {
                json_array_append_new(topics, encode_topic(series->entries[at]->point));
            }
        }
        const size_t drawn = json_array_size(topics);
        if (drawn > 0) {
            json_array_append_new(views,
                                  json_pack("{ss sO sI}", "label", series->line.name, "topics",
                                            topics, "absent", (json_int_t)(series->count - drawn)));
        }
        json_decref(topics);
    }
    char *text = json_array_size(views) > 0 ? json_dumps(views, JSON_COMPACT) : NULL;
    if (text != NULL) {
        wb_add_block(section, WB_BLOCK_GRAPH, WB_WIDE, "Missed deadlines")->text =
            wb_pool_text(section->pool, "%s", text);
    }
    free(text);
    json_decref(views);
}

static void add_tables(wb_section *section, const wb_group *group)
{
    const wb_topics topics = wb_topics_of_group(group);
    wb_table_of_topics(section, topics);
    wb_table_of_events(section, topics);
    wb_table_of_subscribers(section, topics, 0);
    wb_table_of_nodes(section, topics, 0);
}

void wb_section_graphs(wb_outline *outline, const wb_series_index *index)
{
    wb_section *scenarios = wb_add_section(outline, "scenarios", "Scenarios");
    wb_section *fanout = wb_add_section(outline, "fanout", "Fan-out");
    for (size_t at = 0; at < index->group_count; at++) {
        const wb_group *group = index->groups[at];
        if (group->kind == WB_GROUP_OF_SCENARIO) {
            wb_add_heading(scenarios, group, "");
            add_drawing(scenarios, group);
            add_tables(scenarios, group);
        } else if (group->kind == WB_GROUP_OF_FANOUT) {
            wb_add_heading(fanout, group, "");
            wb_chart_fanout(fanout, group);
            add_tables(fanout, group);
        }
    }
}
