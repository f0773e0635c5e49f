/* What the figures cover, and what they do not. */
#include "base/payload.h"
#include "benches/bench.h"
#include "report/sections.h"

#include <string.h>

static const char *or_none(const char *text)
{
    return text[0] != '\0' ? text : WB_NO_FIGURE;
}

/* The size of a timed batch varies with the payload, and stands with the point. */
static const char *timed_of(wb_pool *pool, const wb_point *point)
{
    const char *batch = strstr(point->timed, "; in batches of ");
    return batch != NULL ? wb_pool_text(pool, "%.*s", (int)(batch - point->timed), point->timed)
                         : point->timed;
}

static void add_timed(wb_section *section, const wb_series_index *index)
{
    wb_pool *pool = index->pool;
    wb_map rows = {0}; /* by their words; each has an entry, and the transports that share them */
    for (size_t at = 0; at < index->count; at++) {
        const wb_point *point = index->entries[at]->point;
        if (wb_point_is_ok(point) && point->timed[0] != '\0') {
            wb_map_item *row = wb_map_use(pool, &rows,
                                          wb_pool_text(pool, "%s\n%s\n%s", point->spec.bench,
                                                       timed_of(pool, point), point->floor_words));
            row->value = index->entries[at];
            wb_map_use(pool, &row->inner, wb_transport_of(point));
        }
    }
    wb_block *table = wb_add_table(section, WB_WIDE, "Measured", "Bench|Transports|Timed|Floor");
    for (size_t at = 0; at < rows.count; at++) {
        const wb_entry *entry = rows.items[at]->value;
        wb_add_row(table, or_none(entry->point->spec.bench));
        wb_add_cell(table, wb_map_join(pool, &rows.items[at]->inner, ", "));
        wb_add_cell(table, or_none(timed_of(pool, entry->point)));
        wb_add_cell(table, or_none(entry->point->floor_words));
    }
}

/* "udp_rtt, udp_send at 64 KiB, 1 MiB; pulse_rtt at 4 KiB", from each curve's places. */
static const char *name_curves(wb_pool *pool, const wb_map *curves)
{
    wb_map by_places = {0};
    for (size_t at = 0; at < curves->count; at++) {
        const char *places = wb_map_join(pool, &curves->items[at]->inner, ", ");
        wb_map_use(pool, &wb_map_use(pool, &by_places, places)->inner, curves->items[at]->key);
    }
    wb_texts phrases = {0};
    for (size_t at = 0; at < by_places.count; at++) {
        const wb_map_item *places = by_places.items[at];
        wb_texts_addf(pool, &phrases, "%s%s%s", wb_map_join(pool, &places->inner, ", "),
                      places->key[0] != '\0' ? " at " : "", places->key);
    }
    return wb_texts_join(pool, &phrases, "; ");
}

/* Its id without its place on the axis. */
static const char *curve_of(wb_pool *pool, const wb_entry *entry)
{
    const char *id = entry->point->id;
    if (wb_is_of_graph(entry->point)) {
        return wb_pool_text(pool, "%s", wb_spec_graph_id(&entry->point->spec).text);
    }
    const char *rate = entry->series->group->kind == WB_GROUP_BY_LOAD ? strstr(id, "/rate=") : NULL;
    const char *cut = rate != NULL ? rate : strchr(id, '/');
    return entry->x > 0 && cut != NULL
               ? wb_pool_text(pool, "%.*s%s", (int)(cut - id), id, strchrnul(cut + 1, '/'))
               : id;
}

static void add_gaps(wb_block *table, const wb_series_index *index, wb_point_status status)
{
    wb_pool *pool = index->pool;
    wb_map reasons = {0};
    for (size_t at = 0; at < index->count; at++) {
        const wb_entry *entry = index->entries[at];
        if (entry->point->status == status) {
            wb_map *curves = &wb_map_use(pool, &reasons, entry->point->reason)->inner;
            wb_map_use(pool, &wb_map_use(pool, curves, curve_of(pool, entry))->inner,
                       entry->x > 0 && entry->series->group->kind != WB_GROUP_OF_FANOUT
                           ? wb_name_x(entry).text
                           : "");
        }
    }
    for (size_t at = 0; at < reasons.count; at++) {
        wb_cell *cell = wb_add_row(table, wb_format_choice(WB_POINT_STATUS_NAMES, status).text);
        cell->mark = cell->text;
        wb_add_cell(table, name_curves(pool, &reasons.items[at]->inner));
        wb_add_cell(table, or_none(reasons.items[at]->key));
    }
}

static void add_bounds(wb_section *section, const wb_series_index *index)
{
    wb_pool *pool = index->pool;
    bool measured = false;
    bool paced = false;
    bool remote = false;
    bool asked[WB_AXIS_POINTS] = {0};
    for (size_t at = 0; at < index->count; at++) {
        const wb_entry *entry = index->entries[at];
        measured |= entry->source->kind == WB_SOURCE_RESULT && !wb_is_of_graph(entry->point) &&
                    wb_bench_named(entry->point->spec.bench) != NULL;
        paced |= wb_rate_of(entry->point) > 0;
        remote |= wb_far_end_of(entry)[0] != '\0' || entry->point->spec.link[0] != '\0';
        for (size_t size = 0; size < WB_AXIS_POINTS; size++) {
            asked[size] |= entry->point->spec.payload_bytes == wb_axis[size];
        }
    }
    wb_texts absent = {0};
    wb_texts notes = {0};
    for (size_t size = 0; size < WB_AXIS_POINTS; size++) {
        if (!asked[size]) {
            wb_texts_add(pool, &absent, wb_name_size((double)wb_axis[size]).text);
        }
    }
    if (absent.count > 0) {
        wb_texts_addf(pool, &notes, "Sizes of the axis that were not run: %s.",
                      wb_texts_join(pool, &absent, ", "));
    }
    if (!remote) {
        wb_texts_add(pool, &notes, "Both ends ran on one host, so no network link was measured.");
    }
    if (!paced) {
        wb_texts_add(pool, &notes, "Nothing was paced, so latency under load was not measured.");
    }
    if (measured && notes.count > 0) {
        wb_add_block(section, WB_BLOCK_TEXT, WB_WIDE, "")->text = wb_texts_join(pool, &notes, " ");
    }
}

void wb_section_coverage(wb_outline *outline, const wb_series_index *index)
{
    wb_section *section = wb_add_section(outline, "coverage", "What was measured");
    add_timed(section, index);
    wb_block *table = wb_add_table(section, WB_WIDE, "Not measured", "Status|Points|Reason");
    add_gaps(table, index, WB_POINT_FAILED);
    add_gaps(table, index, WB_POINT_INVALID);
    add_gaps(table, index, WB_POINT_SKIPPED);
    add_bounds(section, index);
}
