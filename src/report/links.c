/* Latency and delivery against the figure that a group's emulated links differ in. */
#include "model/link.h"
#include "report/sections.h"

#include <stdlib.h>
#include <string.h>

/* Of two that vary alike, the earlier gets the axis. */
enum { LOSS, DELAY, RATE, JITTER, BURST, MTU, QUEUE_PACKETS, QUEUE_BYTES, FIGURES };

static const struct {
    const char *name;
    wb_chart_axis axis;
} figures[FIGURES] = {{"loss", {"share", "Loss of the link, each way"}},
                      {"delay", {"delay", "Delay of the link, each way"}},
                      {"rate", {"bit_rate", "Rate of the link"}},
                      {"jitter", {"delay", "Jitter of the link"}},
                      {"burst", {"count", "Packets lost in a row"}},
                      {"mtu", {"count", "MTU of the link"}},
                      {"queue", {"count", "Queue of the link, in packets"}},
                      {"queue", {"size", "Queue of the link"}}};

typedef struct linked {
    const wb_entry *entry;
    double figures[FIGURES]; /* the mean of the two directions */
    const wb_map_item *line;
    double x;
} linked;

typedef struct links {
    wb_pool *pool;
    linked *items;
    size_t count;
    wb_map texts;
    wb_map values[FIGURES];
    size_t axis;
} links;

static void add_entry(links *self, const wb_entry *entry)
{
    const char *text = entry->point->spec.link;
    wb_link_spec link;
    if (text[0] == '\0' || wb_link_spec_parse(text, &link, &(wb_error){0}) != WB_OK) {
        return;
    }
    linked *item = WB_APPEND(self->pool, self->items, self->count);
    item->entry = entry;
    wb_map_use(self->pool, &self->texts, text);
    for (const wb_link_way *way = link.ways; way < link.ways + WB_DIRECTIONS; way++) {
        const double own[FIGURES] = {way->loss_percent,  way->delay_ns,   way->bits_per_sec,
                                     way->jitter_ns,     way->burst,      link.mtu,
                                     way->queue_packets, way->queue_bytes};
        for (size_t at = 0; at < FIGURES; at++) {
            item->figures[at] += own[at] / WB_DIRECTIONS;
        }
    }
    for (size_t at = 0; at < FIGURES; at++) {
        wb_map_use(self->pool, &self->values[at],
                   wb_pool_text(self->pool, "%a", item->figures[at]));
    }
}

/* The figures that vary, but for the one on the axis. A queue that was not set follows the rate. */
static const char *name_rest(const links *self, const linked *item)
{
    wb_texts parts = {0};
    for (size_t at = 0; at < FIGURES; at++) {
        const double value = item->figures[at];
        if (at != self->axis && self->values[at].count > 1 &&
            (at < QUEUE_PACKETS ||
             (value > 0 && strstr(item->entry->point->spec.link, "queue=") != NULL))) {
            wb_texts_addf(self->pool, &parts, "%s %s", figures[at].name,
                          value == 0                    ? (at == RATE ? "unlimited" : "0")
                          : at == LOSS                  ? wb_format_share(value / 100).text
                          : at == DELAY || at == JITTER ? wb_name_time(value).text
                                                        : wb_format_quantity(value).text);
        }
    }
    return wb_texts_join(self->pool, &parts, ", ");
}

static bool is_link(const char *condition)
{
    return strncmp(condition, "link ", 5) == 0;
}

/* A line is a transport under one set of the other conditions. Links that form a grid give a line
 * for each value of their other figures; links that differ in everything share one. */
static void find_lines(links *self, wb_map *lines)
{
    wb_pool *pool = self->pool;
    wb_map rests = {0};
    wb_map transports = {0};
    for (const linked *item = self->items; item < self->items + self->count; item++) {
        const wb_series *series = item->entry->series;
        wb_map_use(pool, &rests, name_rest(self, item));
        wb_map *seen =
            item->entry->ok ? &wb_map_use(pool, &transports, series->transport)->inner : NULL;
        for (size_t at = 0; seen != NULL && at < series->conditions.count; at++) {
            wb_map_use(pool, seen, series->conditions.items[at]->key);
        }
    }
    for (linked *item = self->items; item < self->items + self->count; item++) {
        const wb_series *series = item->entry->series;
        const wb_map_item *all = wb_map_find(&transports, series->transport);
        wb_texts asides = {0};
        for (size_t at = 0; all != NULL && at < series->conditions.count; at++) {
            const wb_map_item *seen = wb_map_find(&all->inner, series->conditions.items[at]->key);
            if (seen != NULL && seen->uses < all->uses && !is_link(seen->key)) {
                wb_texts_add(pool, &asides, seen->key);
            }
        }
        if (rests.count > 1 && rests.count < self->texts.count) {
            wb_texts_add(pool, &asides, name_rest(self, item));
        }
        item->x = item->figures[self->axis];
        item->line = wb_map_use(pool, lines,
                                asides.count > 0 ? wb_pool_text(pool, "%s (%s)", series->transport,
                                                                wb_texts_join(pool, &asides, ", "))
                                                 : series->transport);
    }
}

static int by_view_line_and_x(const void *left, const void *right)
{
    const linked *a = left;
    const linked *b = right;
    return 8 * WB_ORDER(a->entry->x, b->entry->x) + 4 * WB_ORDER(a->line->place, b->line->place) +
           2 * WB_ORDER(a->x, b->x) + WB_ORDER(a->entry, b->entry);
}

static void add_chart(wb_section *section, const links *self, const char *title, wb_chart_axis y,
                      size_t figure)
{
    wb_chart *chart = &wb_add_chart(section, WB_HALF, title, figures[self->axis].axis, y)->chart;
    const bool has_zero = self->axis == LOSS || self->axis == DELAY || self->axis == JITTER;
    for (const linked *item = self->items; item < self->items + self->count; item++) {
        const bool new_view = item == self->items || item->entry->x != item[-1].entry->x;
        if (new_view) {
            wb_add_view(chart, wb_name_x(item->entry).text);
        }
        if (new_view || item->line != item[-1].line) {
            wb_add_line(chart,
                        (wb_chart_line){.name = item->line->key, .style = item->line->place});
        }
        if (item->x > 0 || has_zero) {
            wb_plot_entry(chart, item->entry, figure, item->x);
        }
    }
}

static void add_group(wb_section *section, const wb_group *group)
{
    links self = {.pool = section->pool};
    for (size_t at = 0; at < group->count; at++) {
        add_entry(&self, group->entries[at]);
    }
    for (size_t at = 0; at < FIGURES; at++) {
        self.axis = self.values[at].count > self.values[self.axis].count ? at : self.axis;
    }
    if (self.items == NULL || self.values[self.axis].count < 2) {
        return;
    }
    find_lines(&self, &(wb_map){0});
    qsort(self.items, self.count, sizeof *self.items, by_view_line_and_x);
    wb_add_heading(
        section, group,
        wb_pool_text(self.pool, "Links: %s.", wb_map_join(self.pool, &self.texts, "; ")));
    add_chart(section, &self, "p50", (wb_chart_axis){"time", "Latency"}, WB_P50);
    add_chart(section, &self, "p99", (wb_chart_axis){"time", "Latency"}, WB_P99);
    if (group->first->cost.from_throughput) {
        add_chart(section, &self, "Throughput", (wb_chart_axis){"byte_rate", "Payload per second"},
                  WB_PLOT_BYTES);
    }
    const wb_chart_axis share = {"percent", "Share of those due"};
    add_chart(section, &self, "Delivered", share, WB_PLOT_DELIVERED);
    if (wb_group_has_topics(group)) {
        add_chart(section, &self, "Missed", (wb_chart_axis){"share", share.title}, WB_PLOT_MISSED);
    }
}

void wb_section_links(wb_outline *outline, const wb_series_index *index)
{
    wb_section *section = wb_add_section(outline, "links", "By link");
    for (size_t at = 0; at < index->group_count; at++) {
        add_group(section, index->groups[at]);
    }
}
