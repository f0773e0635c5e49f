#include "report/chart.h"

json_t *wb_add_chart(json_t *section, wb_layout layout, const char *title)
{
    json_t *block = wb_add_block(section, "chart", layout);
    wb_json_set_text(block, "title", title);
    json_object_set_new(block, "chart", json_pack("{s[] s[]}", "views", "rules"));
    return block;
}

json_t *wb_chart_of(const json_t *block)
{
    return json_object_get(block, "chart");
}

json_t *wb_set_axis(json_t *owner, const char *name, const char *unit, const char *title)
{
    json_object_set_new(owner, name, json_pack("{ss ss}", "unit", unit, "title", title));
    return json_object_get(owner, name);
}

json_t *wb_add_view(json_t *block, const char *label)
{
    return wb_append(wb_list(wb_chart_of(block), "views"),
                     json_pack("{ss s[]}", "label", label, "lines"));
}

void wb_add_rule(json_t *block, const char *axis, double at, const char *label)
{
    wb_append(wb_list(wb_chart_of(block), "rules"), json_pack("{sf ss}", axis, at, "label", label));
}

json_t *wb_add_line(json_t *view, const char *name, json_t *style)
{
    return wb_append(wb_list(view, "lines"),
                     json_pack("{ss so s[]}", "name", name, "style", style, "points"));
}

json_t *wb_add_series_line(json_t *view, const wb_series *series)
{
    return wb_add_line(view, wb_series_name(series),
                       series->is_harness ? json_string("harness")
                                          : json_integer((json_int_t)series->style));
}

json_t *wb_add_point(json_t *line, double x, double y)
{
    return wb_append(wb_list(line, "points"), json_pack("{sf sf}", "x", x, "y", y));
}

void wb_set_measured(json_t *point, const char *key, double figure)
{
    if (figure > 0) {
        json_object_set_new(point, key, json_real(figure));
    }
}

static bool has_figure(const json_t *view)
{
    size_t at;
    const json_t *line;
    json_array_foreach (json_object_get(view, "lines"), at, line) {
        const json_t *points = json_object_get(line, "points");
        for (size_t index = 0; index < json_array_size(points); index++) {
            if (json_object_get(json_array_get(points, index), "y") != NULL) {
                return true;
            }
        }
    }
    return false;
}

void wb_drop_empty_chart(json_t *section)
{
    json_t *blocks = wb_list(section, "blocks");
    const size_t last = json_array_size(blocks) - 1;
    json_t *views = json_object_get(wb_chart_of(json_array_get(blocks, last)), "views");
    for (size_t at = json_array_size(views); at-- > 0;) {
        if (!has_figure(json_array_get(views, at))) {
            json_array_remove(views, at);
        }
    }
    if (json_array_size(views) == 0) {
        json_array_remove(blocks, last);
    }
}
