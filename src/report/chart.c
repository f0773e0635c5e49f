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

void wb_add_rule(wb_chart *chart, wb_chart_rule rule)
{
    wb_chart_view *view = &chart->views[chart->count - 1];
    *WB_APPEND(chart->pool, view->rules, view->rule_count) = rule;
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
    return json_pack("{ss so so so*}", "name", line->name, "style",
                     line->look != NULL ? json_string(line->look)
                                        : json_integer((json_int_t)line->style),
                     "points", points, "dots", line->dots ? json_true() : NULL);
}

/* NULL for an axis that was not given. */
static json_t *encode_axis(wb_chart_axis axis)
{
    return axis.unit == NULL ? NULL : json_pack("{ss ss}", "unit", axis.unit, "title", axis.title);
}

static json_t *encode_rules(const wb_chart_rule *rules, size_t count)
{
    json_t *list = json_array();
    for (size_t at = 0; at < count && rules[at].axis != NULL; at++) {
        json_array_append_new(
            list, json_pack("{sf ss}", rules[at].axis, rules[at].at, "label", rules[at].label));
    }
    return list;
}

/* NULL for a view without a heat map. */
static json_t *encode_heat(const wb_chart_view *view)
{
    if (view->edge_count == 0) {
        return NULL;
    }
    json_t *edges = json_array();
    json_t *columns = json_array();
    for (size_t at = 0; at < view->edge_count; at++) {
        json_array_append_new(edges, json_real(view->edges[at]));
    }
    for (size_t slot = 0; slot < view->column_count; slot++) {
        const wb_heat_column *column = &view->columns[slot];
        json_t *counts = json_array();
        for (size_t at = 0; at + 1 < view->edge_count; at++) {
            json_array_append_new(counts,
                                  json_integer((json_int_t)(column->counts[at] & INT64_MAX)));
        }
        json_array_append_new(columns, json_pack("{sf sf so}", "from", column->from, "to",
                                                 column->to, "counts", counts));
    }
    return json_pack("{so so}", "edges", edges, "columns", columns);
}

static json_t *encode_view(const wb_chart_view *view)
{
    json_t *lines = json_array();
    for (size_t at = 0; at < view->count; at++) {
        json_array_append_new(lines, encode_line(&view->lines[at]));
    }
    return json_pack("{ss so so so* so*}", "label", view->label, "lines", lines, "rules",
                     encode_rules(view->rules, view->rule_count), "y", encode_axis(view->y), "heat",
                     encode_heat(view));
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

/* Takes the reference. */
static void put_part(FILE *out, const char *before, json_t *part)
{
    fputs(before, out);
    json_dump_callback(part, put_json, out, JSON_COMPACT | JSON_REAL_PRECISION(7));
    json_decref(part);
}

/* One view at a time, because a long history as one tree would take much memory. */
void wb_chart_write(FILE *out, const wb_chart *chart)
{
    json_t *labels = json_array();
    for (size_t at = 0; at < chart->labels.count; at++) {
        json_array_append_new(labels, json_string(chart->labels.items[at]));
    }
    put_part(out, "{\"x\":", encode_axis(chart->x));
    put_part(out, ",\"y\":", encode_axis(chart->y));
    put_part(out, ",\"labels\":", labels);
    put_part(out, ",\"rules\":", encode_rules(chart->rules, WB_COUNT(chart->rules)));
    fputs(",\"views\":[", out);
    for (size_t at = 0, written = 0; at < chart->count; at++) {
        if (chart->views[at].has_figure) {
            put_part(out, written++ > 0 ? "," : "", encode_view(&chart->views[at]));
        }
    }
    fputs("]}", out);
}
