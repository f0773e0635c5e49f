#include "report/naming.h"

#include "report/outline.h"
#include "result/latency.h"
#include "stats/robust.h"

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

double wb_round_ns_of(const json_t *point)
{
    const json_t *rounds = json_object_get(point, "rounds");
    double lengths[WB_MAX_ROUNDS];
    size_t count = 0;
    for (size_t at = 0; at < WB_MIN(json_array_size(rounds), WB_MAX_ROUNDS); at++) {
        lengths[count] = wb_json_number(json_array_get(rounds, at), "elapsed_ns");
        count += lengths[count] > 0;
    }
    const double stored = wb_json_number(point, "round_ns");
    return stored > 0 ? stored : wb_estimate_median(lengths, count, 0.95).median;
}

const char *wb_floor_remark(const json_t *point)
{
    return wb_json_bool(point, "floor_beaten")      ? "beats its floor by batching"
           : wb_json_bool(point, "floor_shortfall") ? "its floor fell behind"
                                                    : NULL;
}

wb_error wb_name_warning_kinds(const json_t *owner)
{
    json_t *kinds = json_object();
    size_t at;
    const json_t *warning;
    json_array_foreach (json_object_get(owner, "warnings"), at, warning) {
        const char *kind = wb_json_text(warning, "kind");
        const size_t plain = strspn(kind, "abcdefghijklmnopqrstuvwxyz0123456789_");
        wb_list(kinds, plain > 0 && kind[plain] == '\0' ? kind : "other");
    }
    json_t *joined = wb_join(wb_keys(kinds), ", ");
    wb_error name;
    snprintf(name.text, sizeof name.text, "%s", json_string_value(joined));
    json_decref(joined);
    json_decref(kinds);
    return name;
}

double wb_sweep_low_hz(const json_t *sweep)
{
    return fmax(wb_json_number(sweep, "highest_low_hz"), wb_json_number(sweep, "highest_hz"));
}

const char *wb_sweep_verdict(const json_t *sweep)
{
    const char *stored = wb_json_text(sweep, "verdict");
    if (stored[0] == '\0') {
        return wb_sweep_low_hz(sweep) > 0 ? "held" : "missed";
    }
    return strcmp(stored, "held") == 0 || strcmp(stored, "missed") == 0 ? stored : "inconclusive";
}

wb_error wb_name_highest_rate(const json_t *sweep)
{
    const double low = wb_sweep_low_hz(sweep);
    const double high = wb_json_number(sweep, "highest_high_hz");
    wb_error name = {"unknown"};
    if (low > 0) {
        snprintf(name.text, sizeof name.text, "%s %s%s", wb_name_rate(low).text,
                 high > 0 ? "to " : "or more", high > 0 ? wb_name_rate(high).text : "");
    } else if (high > 0) {
        snprintf(name.text, sizeof name.text, "under %s", wb_name_rate(high).text);
    }
    return name;
}

wb_error wb_name_sweep_answer(const json_t *sweep)
{
    const json_t *limit = json_object_get(sweep, "limit");
    const char *key = wb_json_text(limit, "percentile");
    const char *limiter = wb_json_text(sweep, "limited_by");
    wb_error answer;
    snprintf(answer.text, sizeof answer.text,
             "%s under %s with no loss: %s; the highest rate that holds it is %.90s%s",
             wb_name_percentile(key) != key ? wb_name_percentile(key) : "latency",
             wb_format_ns(wb_json_number(limit, "under_ns")).text, wb_sweep_verdict(sweep),
             wb_name_highest_rate(sweep).text,
             strcmp(limiter, "host") == 0        ? ", limited by the host"
             : strcmp(limiter, "transport") == 0 ? ", limited by the transport"
                                                 : "");
    return answer;
}

const json_t *wb_sweep_of(const json_t *document, const json_t *point)
{
    const char *id = wb_json_text(point, "id");
    const char *rate = strstr(id, "/rate=");
    size_t at;
    const json_t *sweep;
    json_array_foreach (rate != NULL ? json_object_get(document, "sweeps") : NULL, at, sweep) {
        const char *curve = wb_json_text(sweep, "id");
        if (json_object_get(sweep, "limit") != NULL &&
            strncmp(curve, id, (size_t)(rate - id)) == 0 &&
            strcmp(curve + (rate - id), strchrnul(rate + 1, '/')) == 0) {
            return sweep;
        }
    }
    return NULL;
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

json_t *wb_chosen_settings(const json_t *point)
{
    static const char *const keys[] = {"wait", "window", "cpus", "numa_node", "rt_priority"};
    json_t *settings = json_object_get(point, "settings");
    json_t *chosen = json_object();
    wb_set(chosen, "batch", "batch %g", wb_batch_of(point));
    for (size_t at = 0; at < WB_COUNT(keys); at++) {
        json_t *value = wb_name_value(json_object_get(settings, keys[at]), ",");
        if (json_string_length(value) > 0) {
            wb_set(chosen, keys[at], "%s %s", keys[at], json_string_value(value));
        }
        json_decref(value);
    }
    if (wb_json_number(settings, "warmup_ns") > 0) {
        wb_set(chosen, "warmup", "warmup %s",
               wb_name_time(wb_json_number(settings, "warmup_ns")).text);
    }
    const char *key;
    const json_t *option;
    json_object_foreach (json_object_get(settings, "options"), key, option) {
        json_t *name = json_sprintf("%s=", key);
        json_t *value = wb_name_value(option, ",");
        wb_set(chosen, json_string_value(name), "%s=%s", key, json_string_value(value));
        json_decref(name);
        json_decref(value);
    }
    return chosen;
}

static const struct bench {
    const char *name;
    const char *title;
    const char *paced_title;
} benches[] = {{"rtt", "Round trip", "Round trip"},
               {"stream", "Throughput", "Paced stream"},
               {"send", "Send cost", "Send cost"},
               {"fragmented", "Fragmented send", "Fragmented send"}};

size_t wb_bench_rank(const json_t *point)
{
    size_t at = 0;
    while (at < WB_COUNT(benches) && strcmp(wb_json_text(point, "bench"), benches[at].name) != 0) {
        at++;
    }
    return at;
}

const char *wb_bench_title(const json_t *point)
{
    const size_t rank = wb_bench_rank(point);
    return rank == WB_COUNT(benches) ? NULL
           : wb_rate_of(point) > 0   ? benches[rank].paced_title
                                     : benches[rank].title;
}
