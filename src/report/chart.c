#include "report/chart.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

wb_chart_view *wb_add_view(wb_chart *chart, const char *label)
{
    wb_chart_view *view = WB_APPEND(chart->pool, chart->views, chart->count);
    view->label = wb_pool_text(chart->pool, "%s", label);
    return view;
}

void wb_add_line(wb_chart *chart, wb_chart_line line)
{
    wb_chart_view *view = &chart->views[chart->count - 1];
    *WB_APPEND(chart->pool, view->lines, view->count) = line;
}

void wb_add_point(wb_chart *chart, wb_chart_point point)
{
    wb_chart_view *view = &chart->views[chart->count - 1];
    wb_chart_line *line = &view->lines[view->count - 1];
    if (isfinite(point.x) && isfinite(point.y)) {
        *WB_APPEND(chart->pool, line->points, line->count) = point;
        view->has_figure |= point.status == NULL;
        chart->has_figure |= view->has_figure;
    }
}

static json_t *measured(double figure)
{
    return figure > 0 ? json_real(figure) : NULL;
}

static json_t *encode_line(const wb_chart_line *line)
{
    json_t *points = json_array();
    for (size_t at = 0; at < line->count; at++) {
        const wb_chart_point *point = &line->points[at];
        json_array_append_new(
            points, json_pack("{sf so* so* so* so* so* ss* ss*}", "x", point->x, "y",
                              point->status == NULL ? json_real(point->y) : NULL, "low",
                              measured(point->low), "high", measured(point->high), "floor",
                              measured(point->floor), "weak", point->weak ? json_true() : NULL,
                              "note", point->note, "status", point->status));
    }
    return json_pack("{ss so so}", "name", line->name, "style",
                     line->look != NULL ? json_string(line->look)
                                        : json_integer((json_int_t)line->style),
                     "points", points);
}

/* NULL for an axis that was not given. */
static json_t *encode_axis(wb_chart_axis axis, json_t *labels)
{
    return axis.unit == NULL
               ? NULL
               : json_pack("{ss ss so*}", "unit", axis.unit, "title", axis.title, "labels", labels);
}

static json_t *encode_view(const wb_chart_view *view)
{
    json_t *lines = json_array();
    for (size_t at = 0; at < view->count; at++) {
        json_array_append_new(lines, encode_line(&view->lines[at]));
    }
    return json_pack("{ss so so*}", "label", view->label, "lines", lines, "y",
                     encode_axis(view->y, NULL));
}

static int put_json(const char *text, size_t length, void *out)
{
    for (size_t at = 0; at < length; at++) {
        if (text[at] == '<') {
            fputs("\\u003c", out);
        } else {
            fputc(text[at], out);
        }
    }
    return 0;
}

void wb_write_script_data(FILE *out, const char *json)
{
    put_json(json, strlen(json), out);
}

void wb_chart_write(FILE *out, const wb_chart *chart)
{
    json_t *views = json_array();
    json_t *rules = json_array();
    json_t *rows = chart->rows.count > 0 ? json_array() : NULL;
    for (size_t at = 0; at < chart->count; at++) {
        if (chart->views[at].has_figure) {
            json_array_append_new(views, encode_view(&chart->views[at]));
        }
    }
    for (size_t at = 0; at < WB_COUNT(chart->rules) && chart->rules[at].axis != NULL; at++) {
        const wb_chart_rule *rule = &chart->rules[at];
        json_array_append_new(rules,
                              json_pack("{sf ss}", rule->axis, rule->at, "label", rule->label));
    }
    for (size_t at = 0; at < chart->rows.count; at++) {
        json_array_append_new(rows, json_string(chart->rows.items[at]));
    }
    json_t *data = json_pack("{so so so so}", "views", views, "rules", rules, "x",
                             encode_axis(chart->x, NULL), "y", encode_axis(chart->y, rows));
    json_dump_callback(data, put_json, out, JSON_COMPACT | JSON_REAL_PRECISION(7));
    json_decref(data);
}
