#include "report/naming.h"

#include "report/outline.h"
#include "result/latency.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *wb_transport_of(const json_t *point)
{
    const char *transport = wb_json_text(point, "transport");
    return transport[0] != '\0' ? transport : wb_json_text(point, "id");
}

double wb_bytes_of(const json_t *point)
{
    return (double)wb_json_count(point, "payload_bytes");
}

double wb_rate_of(const json_t *point)
{
    double hz = wb_json_number(point, "requested_hz");
    const char *in_id = strstr(wb_json_text(point, "id"), "/rate=");
    if (hz <= 0 && in_id != NULL) {
        hz = strtod(in_id + strlen("/rate="), NULL);
    }
    return isfinite(hz) && hz > 0 ? hz : 0;
}

double wb_batch_of(const json_t *point)
{
    return fmax(1, wb_json_number(json_object_get(point, "settings"), "batch"));
}

bool wb_is_unsupported(const json_t *point, const char *key)
{
    size_t at;
    const json_t *listed;
    json_array_foreach (json_object_get(point, "unsupported_percentiles"), at, listed) {
        if (json_is_string(listed) && strcmp(json_string_value(listed), key) == 0) {
            return true;
        }
    }
    return false;
}

bool wb_has_weak_interval(const json_t *point)
{
    const json_t *confidence = json_object_get(point, "interval_confidence");
    return json_is_number(confidence) && json_number_value(confidence) < 0.95;
}

const char *wb_name_percentile(const char *key)
{
    for (size_t at = 0; at < WB_PERCENTILES; at++) {
        if (strcmp(key, wb_percentiles[at].key) == 0) {
            return wb_percentiles[at].label;
        }
    }
    return key;
}

static wb_label name_if(double figure, const char *format, ...) WB_PRINTF(2, 3);

static wb_label name_if(double figure, const char *format, ...)
{
    wb_label label = {WB_NO_FIGURE};
    /* The upper bound keeps the text within the label, so that no character is cut in two. */
    if (figure > 0 && figure < 1e21) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(label.text, sizeof label.text, format, arguments);
        va_end(arguments);
    }
    return label;
}

wb_label wb_name_size(double bytes)
{
    const wb_label exact = wb_format_size((size_t)bytes);
    const int digits = (int)strspn(exact.text, "0123456789");
    return name_if(bytes, "%.*s %s", digits, exact.text, exact.text + digits);
}

wb_label wb_name_time(double ns)
{
    const wb_label plain = wb_format_ns(ns);
    const char *micro = strstr(plain.text, "us");
    return micro != NULL ? name_if(ns, "%.*sµs", (int)(micro - plain.text), plain.text)
                         : name_if(ns, "%s", plain.text);
}

wb_label wb_name_rate(double hz)
{
    return name_if(hz, "%s/s", wb_format_quantity(hz).text);
}

wb_label wb_name_ratio(double ratio)
{
    return name_if(ratio, "%.*f×", ratio < 9.995 ? 2 : ratio < 99.95 ? 1 : 0, ratio);
}

wb_label wb_name_cost(const wb_entry *entry, double ns)
{
    return entry->cost.from_throughput && ns > 0 ? wb_name_rate(1e9 / ns) : wb_name_time(ns);
}

wb_label wb_name_x(const wb_entry *entry)
{
    return entry->series->group->kind == WB_GROUP_BY_LOAD ? wb_name_rate(entry->x)
                                                          : wb_name_size(entry->x);
}

json_t *wb_name_interval(const wb_entry *entry)
{
    const wb_cost cost = entry->cost;
    if (cost.low_ns <= 0 || cost.high_ns <= 0) {
        return json_string(WB_NO_FIGURE);
    }
    return json_sprintf(
        "%s – %s", wb_name_cost(entry, cost.from_throughput ? cost.high_ns : cost.low_ns).text,
        wb_name_cost(entry, cost.from_throughput ? cost.low_ns : cost.high_ns).text);
}

static json_t *name_item(const json_t *value)
{
    if (json_is_number(value)) {
        return json_sprintf("%.15g", json_number_value(value));
    }
    if (json_is_string(value)) {
        return json_string(json_string_value(value));
    }
    char *text = json_is_null(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_SORT_KEYS);
    json_t *name = json_string(text != NULL ? text : "");
    free(text);
    return name;
}

json_t *wb_name_value(const json_t *value, const char *separator)
{
    if (!json_is_array(value)) {
        return name_item(value);
    }
    json_t *items = json_array();
    for (size_t at = 0; at < json_array_size(value); at++) {
        json_array_append_new(items, name_item(json_array_get(value, at)));
    }
    return wb_join(items, separator);
}

const char *wb_far_end_of(const wb_entry *entry)
{
    const json_t *peer = json_object_get(entry->source->document, "peer_host");
    if (peer == NULL) {
        return wb_json_text(json_object_get(entry->point, "settings"), "remote");
    }
    return wb_json_text(peer, "name")[0] != '\0' ? wb_json_text(peer, "name") : "another host";
}
