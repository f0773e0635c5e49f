#include "report/warnings.h"

#include "report/outline.h"

enum { FIRST_OF_A_KIND = 3, NAMED_PLACES = 3 };

/* `kinds` maps a kind to its texts, and each of those to its places. */
static void collect(json_t *kinds, const json_t *owner, const char *place)
{
    size_t at;
    const json_t *warning;
    json_array_foreach (json_object_get(owner, "warnings"), at, warning) {
        const char *kind = wb_json_text(warning, "kind");
        if (json_object_get(kinds, kind) == NULL) {
            json_object_set_new(kinds, kind, json_object());
        }
        wb_add(wb_list(json_object_get(kinds, kind), wb_json_text(warning, "text")), "%s", place);
    }
}

static void collect_all(json_t *kinds, const json_t *document, const char *file, bool several)
{
    collect(kinds, document, file);
    size_t at;
    const json_t *point;
    json_array_foreach (json_object_get(document, "results"), at, point) {
        json_t *place = json_sprintf("%s%s%s", wb_json_text(point, "id"), several ? " in " : "",
                                     several ? file : "");
        collect(kinds, point, json_string_value(place));
        json_decref(place);
    }
}

static void add_line(json_t *lines, const char *kind, const char *text, const json_t *places)
{
    json_t *named = json_array();
    for (size_t at = 0; at < WB_MIN(json_array_size(places), NAMED_PLACES); at++) {
        json_array_append(named, json_array_get(places, at));
    }
    if (json_array_size(places) > NAMED_PLACES) {
        wb_add(named, "and %zu more", json_array_size(places) - NAMED_PLACES);
    }
    json_t *where = wb_join(named, ", ");
    wb_add(lines, "%s: %s (%s)", json_string_value(where), text, kind);
    json_decref(where);
}

void wb_list_warnings(const wb_source *sources, size_t count, json_t *first, json_t *rest)
{
    json_t *kinds = json_object();
    for (size_t at = 0; at < count; at++) {
        const char *file = wb_source_name(&sources[at]);
        collect_all(kinds, sources[at].document, file, count > 1);
        collect_all(kinds, json_object_get(sources[at].document, "comparison"), file, count > 1);
    }
    const char *kind;
    json_t *texts;
    json_object_foreach (kinds, kind, texts) {
        size_t seen = 0;
        const char *text;
        const json_t *places;
        json_object_foreach (texts, text, places) {
            add_line(seen++ < FIRST_OF_A_KIND ? first : rest, kind, text, places);
        }
        if (seen > FIRST_OF_A_KIND) {
            wb_add(first, "and %zu more of the kind %s", seen - FIRST_OF_A_KIND, kind);
        }
    }
    json_decref(kinds);
}
