#include "report/naming.h"

#include "base/map.h"
#include "stats/robust.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void wb_texts_addf(wb_pool *pool, wb_texts *texts, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *WB_APPEND(pool, texts->items, texts->count) = wb_pool_vtext(pool, format, arguments);
    va_end(arguments);
}

wb_label wb_name_if(double figure, const char *format, ...)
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
    return wb_name_if(bytes, "%.*s %s", digits, exact.text, exact.text + digits);
}

wb_label wb_name_time(double ns)
{
    const wb_label plain = wb_format_ns(ns);
    const char *micro = strstr(plain.text, "us");
    return micro != NULL ? wb_name_if(ns, "%.*sµs", (int)(micro - plain.text), plain.text)
                         : wb_name_if(ns, "%s", plain.text);
}

wb_label wb_name_rate(double hz)
{
    return wb_name_if(hz, "%s/s", wb_format_quantity(hz).text);
}

wb_label wb_name_ratio(double ratio)
{
    return wb_name_if(ratio, "%.*f×", ratio < 9.995 ? 2 : ratio < 99.95 ? 1 : 0, ratio);
}

wb_label wb_name_memory(double bytes)
{
    return wb_name_if(bytes, "%s", wb_format_bytes(bytes).text);
}

wb_label wb_name_change(double ratio)
{
    return ratio >= 10 ? wb_name_ratio(ratio)
                       : wb_name_if(ratio, "%+.1f%%", round((ratio - 1) * 1000) / 10 + 0.0);
}

wb_label wb_name_slowdown(double ratio)
{
    const char *way = ratio < 1 ? "faster" : "slower";
    const double factor = fmax(ratio, 1 / ratio);
    const double percent = 100 * fabs(ratio - 1);
    return factor < 2 ? wb_name_if(ratio, "%.*f%% %s", percent < 9.95, percent, way)
                      : wb_name_if(ratio, "%.28s %s", wb_name_ratio(factor).text, way);
}

const char *wb_name_day(wb_pool *pool, const char *date)
{
    return wb_pool_text(pool, "%.*s", (int)strcspn(date, "T"), date);
}

const char *wb_name_run(wb_pool *pool, const char *file, const char *date)
{
    return date[0] != '\0' ? wb_pool_text(pool, "%s of %s", file, wb_name_day(pool, date)) : file;
}

const char *wb_name_list(wb_pool *pool, const wb_texts *texts, size_t most)
{
    if (texts->count < 2) {
        return wb_texts_join(pool, texts, "");
    }
    const bool all = texts->count <= most + 1;
    const wb_texts first = {texts->items, all ? texts->count - 1 : most};
    return wb_pool_text(pool, "%s and %s", wb_texts_join(pool, &first, ", "),
                        all ? texts->items[first.count]
                            : wb_pool_text(pool, "%zu more", texts->count - most));
}

const char *wb_name_both(wb_pool *pool, const char *first, const char *second)
{
    return wb_pool_text(pool, "%s%s%s", first, first[0] != '\0' && second[0] != '\0' ? "; " : "",
                        second);
}

wb_label wb_name_share(double part, double whole)
{
    return wb_format_share(part / fmax(whole, 1));
}

const char *wb_name_shortfalls(wb_pool *pool, const wb_point *point)
{
    const double due = (double)point->sent;
    return wb_point_is_topic(point)
               ? wb_pool_text(pool, "%s lost, %s missed",
                              wb_name_share((double)point->lost, due).text,
                              wb_name_share((double)point->missed_deadline, due).text)
               : "";
}

const char *wb_name_clock_error(wb_pool *pool, const wb_point *point)
{
    return point->clock_error_ns > 0
               ? wb_pool_text(pool, "±%s", wb_name_time(point->clock_error_ns).text)
               : "";
}

const char *wb_name_interpreter(wb_pool *pool, const wb_point *point)
{
    return point->interpreter_ns > 0 ? wb_pool_text(pool, "interpreter %s a message",
                                                    wb_name_time(point->interpreter_ns).text)
                                     : "";
}

const char *wb_path_of(const wb_point *point)
{
    static const char *const built_in[][2] = {
        {"shm", "shm"},   {"uds_fs", "ipc"}, {"uds_abstract", "ipc"}, {"udp", "udp"},
        {"pulse", "udp"}, {"rtps", "udp"},   {"xdp", "udp"},          {"tcp", "tcp"}};
    for (size_t at = 0; at < WB_COUNT(built_in); at++) {
        if (strcmp(point->spec.transport, built_in[at][0]) == 0) {
            return built_in[at][1];
        }
    }
    return wb_fields_text(&point->found, "path");
}

bool wb_is_yardstick(const wb_point *point)
{
    return strcmp(point->spec.transport, "rtps") == 0;
}

bool wb_is_of_graph(const wb_point *point)
{
    return wb_point_is_topic(point) || strcmp(point->spec.bench, "fanout") == 0 ||
           strcmp(point->spec.bench, "scenario") == 0;
}

const char *wb_name_percentile(const char *key, const char *unknown)
{
    for (size_t at = 0; at < WB_PERCENTILES; at++) {
        if (strcmp(key, wb_percentiles[at].key) == 0) {
            return wb_percentiles[at].label;
        }
    }
    return unknown;
}

const char *wb_name_field(wb_pool *pool, const wb_field *field)
{
    return field == NULL                   ? ""
           : field->kind == WB_FIELD_GROUP ? wb_name_fields(pool, &field->members)
                                           : field->text;
}

const char *wb_name_fields(wb_pool *pool, const wb_fields *fields)
{
    wb_map pairs = {0};
    for (size_t at = 0; at < fields->count; at++) {
        const wb_field *field = &fields->items[at];
        wb_map_use(pool, &pairs,
                   wb_pool_text(pool, field->kind == WB_FIELD_GROUP ? "%s=(%s)" : "%s=%s",
                                field->key, wb_name_field(pool, field)));
    }
    return wb_map_join(pool, wb_map_sort(&pairs), ", ");
}

const char *wb_name_warning_kinds(wb_pool *pool, const wb_warnings *warnings)
{
    wb_map kinds = {0};
    for (size_t at = 0; at < warnings->count; at++) {
        const char *kind = warnings->items[at].kind;
        const size_t plain = strspn(kind, "abcdefghijklmnopqrstuvwxyz0123456789_");
        wb_map_use(pool, &kinds, plain > 0 && kind[plain] == '\0' ? kind : "other");
    }
    return wb_map_join(pool, &kinds, ", ");
}

const char *wb_transport_of(const wb_point *point)
{
    return point->spec.transport[0] != '\0' ? point->spec.transport : point->id;
}

double wb_rate_of(const wb_point *point)
{
    const char *in_id = point->spec.rate_hz > 0 ? NULL : strstr(point->id, "/rate=");
    const double hz = in_id != NULL ? strtod(in_id + strlen("/rate="), NULL) : point->spec.rate_hz;
    return isfinite(hz) && hz > 0 ? hz : 0;
}

double wb_round_ns_of(const wb_point *point)
{
    double lengths[WB_MAX_ROUNDS];
    size_t count = 0;
    for (size_t at = 0; at < WB_MIN(point->round_count, WB_MAX_ROUNDS); at++) {
        lengths[count] = (double)point->rounds[at].elapsed_ns;
        count += lengths[count] > 0;
    }
    return point->round_ns > 0 ? point->round_ns : wb_estimate_median(lengths, count, 0.95).median;
}

const char *wb_stored_setting(wb_pool *pool, const wb_point *point, wb_setting_id id)
{
    const wb_setting *setting = &wb_settings[id];
    const wb_value value = wb_spec_get(&point->spec, id);
    if (!wb_spec_has(&point->spec, id)) {
        /* A value that this release does not know is among those that were found. */
        return setting->key != NULL ? wb_fields_text(&point->found, setting->key) : "";
    }
    if (setting->kind == WB_KIND_SWITCH) {
        return value.number > 0 ? "true" : "false";
    }
    return setting->kind >= WB_KIND_SIZE ? wb_pool_text(pool, "%.15g", value.number)
                                         : wb_setting_format(pool, id, value);
}

void wb_name_terms(wb_pool *pool, const wb_point *point, wb_texts *terms)
{
    const char *path = wb_fields_text(&point->found, "path");
    const char *reliability = wb_fields_text(&point->found, "reliability");
    const char *profile = wb_fields_text(&point->found, "profile_name");
    const char *tuning = wb_fields_text(&point->found, "tuning");
    if (reliability[0] == '\0') {
        reliability = wb_fields_text(&point->spec.options, "reliability");
    }
    if (path[0] != '\0') {
        wb_texts_addf(pool, terms, "path=%s", path);
    }
    if (reliability[0] != '\0' && strcmp(reliability, "reliable") != 0) {
        wb_texts_addf(pool, terms, "reliability=%s", reliability);
    }
    if (profile[0] != '\0') {
        wb_texts_addf(pool, terms, "profile=%s", profile);
    } else if (tuning[0] != '\0' && strcmp(tuning, "tuned") != 0) {
        wb_texts_addf(pool, terms, "tuning=%s", tuning);
    }
}

const char *wb_common_link(const wb_document *document)
{
    const char *link = document->point_count > 0 ? document->points[0].spec.link : "";
    for (size_t at = 1; at < document->point_count; at++) {
        link = strcmp(link, document->points[at].spec.link) == 0 ? link : "";
    }
    return link;
}

bool wb_waits_differ(const wb_point *one, const wb_point *other)
{
    return wb_spec_has(&one->spec, WB_SETTING_wait) && wb_spec_has(&other->spec, WB_SETTING_wait) &&
           one->spec.wait != other->spec.wait;
}

bool wb_has_weak_interval(const wb_point *point)
{
    return point->interval_confidence < 0.95 &&
           (point->interval_confidence > 0 || point->round_count == 1);
}

const char *wb_floor_remark(const wb_point *point)
{
    if (point->floor_beaten && wb_fields_find(&point->found, "io") != NULL) {
        return "beats its floor by io_uring";
    }
    if (point->floor_beaten && wb_fields_find(&point->found, "busy_poll_us") != NULL) {
        return "beats its floor by busy polling";
    }
    /* A file of release 0.1.0 does not say when its floor was beaten. */
    const bool is_far_below = point->floor_ratio > 0 && point->floor_ratio < 0.5;
    return point->floor_beaten      ? "beats its floor by batching"
           : point->floor_shortfall ? "its floor fell behind"
           : is_far_below           ? "its floor was no lower bound"
                                    : NULL;
}

double wb_sweep_low_hz(const wb_curve *sweep)
{
    return fmax(sweep->highest_low_hz, sweep->highest_hz);
}

const char *wb_sweep_verdict(const wb_curve *sweep)
{
    const char *stored = sweep->verdict;
    if (stored[0] == '\0') {
        return wb_sweep_low_hz(sweep) > 0 ? "held" : "missed";
    }
    return strcmp(stored, "held") == 0 || strcmp(stored, "missed") == 0 ? stored : "inconclusive";
}

const char *wb_name_highest_rate(wb_pool *pool, const wb_curve *sweep)
{
    const double low = wb_sweep_low_hz(sweep);
    const double high = sweep->highest_high_hz;
    if (low > 0) {
        return wb_pool_text(pool, "%s %s%s", wb_name_rate(low).text, high > 0 ? "to " : "or more",
                            high > 0 ? wb_name_rate(high).text : "");
    }
    return high > 0 ? wb_pool_text(pool, "under %s", wb_name_rate(high).text) : "unknown";
}

const char *wb_name_sweep_answer(wb_pool *pool, const wb_curve *sweep)
{
    return wb_pool_text(pool,
                        "%s under %s with no loss: %s; the highest rate that holds it is %s%s",
                        wb_name_percentile(sweep->limit->percentile, "latency"),
                        wb_format_ns((double)sweep->limit->under_ns).text, wb_sweep_verdict(sweep),
                        wb_name_highest_rate(pool, sweep),
                        strcmp(sweep->limited_by, "host") == 0        ? ", limited by the host"
                        : strcmp(sweep->limited_by, "transport") == 0 ? ", limited by the transport"
                                                                      : "");
}

const char *wb_name_tally(wb_pool *pool, const wb_comparison *comparison)
{
    size_t counts[WB_REGRESSED + 1] = {0};
    for (size_t at = 0; at < comparison->result_count; at++) {
        counts[comparison->results[at].verdict]++;
    }
    wb_texts parts = {0};
    for (size_t at = WB_COUNT(counts); at-- > 0;) {
        if (counts[at] > 0) {
            wb_texts_addf(pool, &parts, "%zu %s", counts[at], wb_verdict_name((wb_verdict)at).text);
        }
    }
    return parts.count > 0 ? wb_texts_join(pool, &parts, ", ") : "none judged";
}
