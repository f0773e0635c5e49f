/* What the figures cover, and what they do not. */
#include "base/payload.h"
#include "report/naming.h"
#include "report/sections.h"

#include <string.h>

/* Points that share `words`, an array of strings that this takes, share a row. The row has the
 * `words`, and under `members` the names of the series, each with its places on the axis. */
static json_t *row_for(json_t *rows, json_t *words)
{
    json_t *key = wb_join(json_incref(words), "\n");
    if (json_object_get(rows, json_string_value(key)) == NULL) {
        json_object_set_new(rows, json_string_value(key),
                            json_pack("{sO s{}}", "words", words, "members"));
    }
    json_t *row = json_object_get(rows, json_string_value(key));
    json_decref(key);
    json_decref(words);
    return json_object_get(row, "members");
}

static const char *word(const json_t *row, size_t slot)
{
    const char *text = json_string_value(json_array_get(json_object_get(row, "words"), slot));
    return text != NULL && text[0] != '\0' ? text : WB_NO_FIGURE;
}

static void add_timed(json_t *section, const wb_series_index *index)
{
    json_t *rows = json_object();
    for (size_t at = 0; at < index->count; at++) {
        const wb_entry *entry = index->entries[at];
        const json_t *point = entry->point;
        if (entry->ok && wb_json_text(point, "timed")[0] != '\0') {
            const char *timed = wb_json_text(point, "timed");
            /* The size of a timed batch varies with the payload, and stands with the point. */
            const char *batch = strstr(timed, "; in batches of ");
            json_t *words = json_pack("[ss%s]", wb_json_text(point, "bench"), timed,
                                      batch != NULL ? (size_t)(batch - timed) : strlen(timed),
                                      wb_json_text(point, "floor"));
            wb_list(row_for(rows, words), wb_transport_of(point));
        }
    }
    json_t *table = wb_add_table(section, WB_LAYOUT_WIDE, "Bench|Transports|Timed|Floor");
    wb_set(table, "title", "Measured");
    const char *key;
    const json_t *alike;
    json_object_foreach (rows, key, alike) {
        json_t *row = wb_add_row(table);
        wb_add_cell(row, "%s", word(alike, 0));
        wb_add_cell_of(row, wb_join(wb_keys(json_object_get(alike, "members")), ", "));
        wb_add_cell(row, "%s", word(alike, 1));
        wb_add_cell(row, "%s", word(alike, 2));
    }
    wb_drop_empty_table(section);
    json_decref(rows);
}

/* "udp_rtt, udp_send at 64 KiB, 1 MiB; pulse_rtt at 4 KiB" */
static json_t *name_members(json_t *members)
{
    json_t *by_places = json_object();
    const char *name;
    json_t *list;
    json_object_foreach (members, name, list) {
        json_t *places = wb_join(json_incref(list), ", ");
        wb_add(wb_list(by_places, json_string_value(places)), "%s", name);
        json_decref(places);
    }
    json_t *phrases = json_array();
    const char *places;
    json_object_foreach (by_places, places, list) {
        json_t *names = wb_join(json_incref(list), ", ");
        wb_add(phrases, "%s%s%s", json_string_value(names), places[0] != '\0' ? " at " : "",
               places);
        json_decref(names);
    }
    json_decref(by_places);
    return wb_join(phrases, "; ");
}

/* Its id without the size and the rate. */
static json_t *name_curve(const wb_entry *entry)
{
    const char *id = wb_json_text(entry->point, "id");
    if (entry->x <= 0) {
        return json_string(id);
    }
    const char *rate = entry->series->group->kind == WB_GROUP_BY_LOAD ? strstr(id, "/rate=") : NULL;
    const char *cut = rate != NULL ? rate : strchrnul(id, '/');
    return json_sprintf("%.*s%s", (int)(cut - id), id, *cut != '\0' ? strchrnul(cut + 1, '/') : "");
}

static void add_gaps(json_t *table, const wb_series_index *index, const char *status)
{
    json_t *rows = json_object();
    for (size_t at = 0; at < index->count; at++) {
        const wb_entry *entry = index->entries[at];
        if (wb_point_is(entry->point, status)) {
            json_t *members = row_for(rows, json_pack("[s]", wb_json_text(entry->point, "reason")));
            json_t *name = name_curve(entry);
            wb_add(wb_list(members, json_string_value(name)), "%s",
                   entry->x > 0 ? wb_name_x(entry).text : "");
            json_decref(name);
        }
    }
    const char *key;
    const json_t *alike;
    json_object_foreach (rows, key, alike) {
        json_t *row = wb_add_row(table);
        wb_mark(wb_add_cell(row, "%s", status), status);
        wb_add_cell_of(row, name_members(json_object_get(alike, "members")));
        wb_add_cell(row, "%s", word(alike, 0));
    }
    json_decref(rows);
}

static void note_absent_sizes(json_t *notes, const wb_series_index *index)
{
    json_t *absent = json_array();
    for (size_t size = 0; size < WB_AXIS_POINTS; size++) {
        bool asked = false;
        for (size_t at = 0; !asked && at < index->count; at++) {
            asked = wb_json_count(index->entries[at]->point, "payload_bytes") == wb_axis[size];
        }
        if (!asked) {
            wb_add(absent, "%s", wb_name_size((double)wb_axis[size]).text);
        }
    }
    json_t *sizes = wb_join(absent, ", ");
    if (json_string_length(sizes) > 0) {
        wb_add(notes, "Sizes of the axis that were not run: %s.", json_string_value(sizes));
    }
    json_decref(sizes);
}

static void add_bounds(json_t *section, const wb_series_index *index)
{
    bool measured = false;
    bool paced = false;
    bool remote = false;
    for (size_t at = 0; at < index->count; at++) {
        const wb_entry *entry = index->entries[at];
        measured |= entry->source->kind == WB_SOURCE_RESULT;
        paced |= wb_rate_of(entry->point) > 0;
        remote |= wb_far_end_of(entry)[0] != '\0';
    }
    if (!measured) {
        return;
    }
    json_t *notes = json_array();
    note_absent_sizes(notes, index);
    if (!remote) {
        wb_add(notes, "Both ends ran on one host, so no network link was measured.");
    }
    if (!paced) {
        wb_add(notes, "Nothing was paced, so latency under load was not measured.");
    }
    if (json_array_size(notes) > 0) {
        json_object_set_new(wb_add_block(section, "text", WB_LAYOUT_WIDE), "text",
                            wb_join(json_incref(notes), " "));
    }
    json_decref(notes);
}

void wb_section_coverage(json_t *outline, const wb_series_index *index)
{
    json_t *section = wb_add_section(outline, "coverage", "What was and was not measured");
    add_timed(section, index);
    json_t *table = wb_add_table(section, WB_LAYOUT_WIDE, "Status|Points|Reason");
    wb_set(table, "title", "Not measured");
    add_gaps(table, index, "failed");
    add_gaps(table, index, "invalid");
    add_gaps(table, index, "skipped");
    wb_drop_empty_table(section);
    add_bounds(section, index);
    json_t *more = wb_list(outline, "more_warnings");
    if (json_array_size(more) > 0) {
        json_t *block = wb_add_block(section, "text", WB_LAYOUT_FOLDED);
        wb_set(block, "title", "More warnings");
        json_object_set(block, "notes", more);
    }
}
