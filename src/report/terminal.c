#include "report/terminal.h"

#include "base/units.h"
#include "report/naming.h"
#include "report/table.h"
#include "result/document.h"
#include "result/latency.h"

#include <string.h>

typedef struct page {
    wb_table table;
    bool has_tails;
    bool marked; /* some percentile lacks samples */
} page;

typedef struct section {
    const char *bench;
    bool paced;
    const char *title;
    const char *columns;
    const char *align;
    void (*row)(page *self, const json_t *point);
} section;

static wb_label time_of(const json_t *point, const char *key)
{
    return json_object_get(point, key) != NULL ? wb_format_ns(wb_json_number(point, key))
                                               : (wb_label){"-"};
}

static wb_label rate_of(const json_t *point, const char *key)
{
    return json_object_get(point, key) != NULL ? wb_format_quantity(wb_json_number(point, key))
                                               : (wb_label){"-"};
}

static wb_label number_of(const json_t *point, const char *key, const char *unit, int decimals)
{
    wb_label label = {"-"};
    if (json_object_get(point, key) != NULL) {
        snprintf(label.text, sizeof label.text, "%.*f%s", decimals, wb_json_number(point, key),
                 unit);
    }
    return label;
}

static wb_label tail_of(page *self, const json_t *point, const char *key)
{
    bool unsupported = false;
    size_t at;
    const json_t *entry;
    json_array_foreach (json_object_get(point, "unsupported_percentiles"), at, entry) {
        unsupported |= json_is_string(entry) && strcmp(json_string_value(entry), key) == 0;
    }
    self->has_tails = true;
    self->marked |= unsupported;
    wb_label label;
    snprintf(label.text, sizeof label.text, "%s%c", time_of(point, key).text,
             unsupported ? '*' : ' ');
    return label;
}

/* The interval, as percentages of the figure. */
static wb_label spread_of(const json_t *point, const char *key, const char *low, const char *high)
{
    const double figure = wb_json_number(point, key);
    wb_label label = {"-"};
    if (json_array_size(json_object_get(point, "rounds")) > 1) {
        snprintf(label.text, sizeof label.text, "-%.0f%% +%.0f%%",
                 100 * (1 - wb_json_number(point, low) / figure),
                 100 * (wb_json_number(point, high) / figure - 1));
    }
    return label;
}

static void append(wb_error *notes, const char *name, const char *value)
{
    const size_t used = strlen(notes->text);
    snprintf(notes->text + used, sizeof notes->text - used, "%s%s%s%s", used > 0 ? ", " : "", name,
             value[0] != '\0' ? " " : "", value);
}

/* What sets a row apart from those around it. */
static wb_error notes_of(const json_t *point)
{
    static const char *const events[] = {"repairs", "stray", "duplicated", "reordered"};
    const json_t *settings = json_object_get(point, "settings");
    wb_error notes = {""};
    if (wb_json_bool(point, "rate_shortfall")) {
        append(&notes, "RATE NOT REACHED", "");
    }
    if (wb_floor_remark(point) != NULL) {
        append(&notes, wb_floor_remark(point), "");
    }
    if (strcmp(wb_json_text(settings, "wait"), "spin") != 0) {
        append(&notes, "wait", wb_json_text(settings, "wait"));
    }
    if (wb_json_count(settings, "batch") > 1) {
        append(&notes, "batch", wb_format_count(wb_json_count(settings, "batch")).text);
        if (wb_json_text(settings, "offload")[0] != '\0') {
            append(&notes, "offload", wb_json_text(settings, "offload"));
        }
    }
    if (strncmp(wb_json_text(point, "timed"), "copy-in plus copy-out", 21) == 0) {
        append(&notes, "copy-in plus copy-out", "");
    }
    if (wb_json_count(point, "timed_batch") > 1) {
        append(&notes, "timed by", wb_format_count(wb_json_count(point, "timed_batch")).text);
    }
    for (size_t at = 0; at < WB_COUNT(events); at++) {
        const uint64_t count = wb_json_count(json_object_get(point, "counters"), events[at]);
        if (count > 0) {
            append(&notes, events[at], wb_format_count(count).text);
        }
    }
    if (wb_name_warning_kinds(point).text[0] != '\0') {
        append(&notes, "warnings:", wb_name_warning_kinds(point).text);
    }
    return notes;
}

static wb_label round_of(const json_t *point)
{
    return wb_round_ns_of(point) > 0 ? wb_format_ns(wb_round_ns_of(point)) : (wb_label){"-"};
}

static wb_label ratio_of(const json_t *point)
{
    return wb_floor_remark(point) == NULL ? number_of(point, "floor_ratio", "", 2)
                                          : (wb_label){"-"};
}

static void send_row(page *self, const json_t *point)
{
    wb_table_row(&self->table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", wb_json_text(point, "id"),
                 time_of(point, "p50_ns").text,
                 spread_of(point, "p50_ns", "p50_low_ns", "p50_high_ns").text,
                 tail_of(self, point, "p99_ns").text, round_of(point).text,
                 time_of(point, "floor_p50_ns").text, ratio_of(point).text, notes_of(point).text);
}

static void rtt_row(page *self, const json_t *point)
{
    wb_table_row(
        &self->table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", wb_json_text(point, "id"),
        time_of(point, "p50_ns").text, spread_of(point, "p50_ns", "p50_low_ns", "p50_high_ns").text,
        tail_of(self, point, "p99_ns").text, tail_of(self, point, "p999_ns").text,
        time_of(point, "max_ns").text, round_of(point).text, time_of(point, "floor_p50_ns").text,
        ratio_of(point).text, number_of(point, "cpu_percent", "%", 0).text, notes_of(point).text);
}

static void stream_row(page *self, const json_t *point)
{
    wb_table_row(
        &self->table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", wb_json_text(point, "id"),
        rate_of(point, "messages_per_sec").text,
        spread_of(point, "messages_per_sec", "low_messages_per_sec", "high_messages_per_sec").text,
        wb_format_bytes(wb_json_number(point, "bytes_per_sec")).text,
        rate_of(point, "floor_messages_per_sec").text, ratio_of(point).text,
        time_of(point, "cpu_ns_per_message").text, notes_of(point).text);
}

static void paced_row(page *self, const json_t *point)
{
    wb_table_row(&self->table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s",
                 wb_json_text(point, "id"), rate_of(point, "requested_hz").text,
                 rate_of(point, "achieved_hz").text, time_of(point, "p50_ns").text,
                 tail_of(self, point, "p99_ns").text, tail_of(self, point, "p999_ns").text,
                 round_of(point).text, time_of(point, "lateness_p99_ns").text,
                 time_of(point, "floor_p50_ns").text, number_of(point, "cpu_percent", "%", 0).text,
                 notes_of(point).text);
}

static void fragmented_row(page *self, const json_t *point)
{
    wb_table_row(&self->table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", wb_json_text(point, "id"),
                 time_of(point, "p50_ns").text,
                 spread_of(point, "p50_ns", "p50_low_ns", "p50_high_ns").text,
                 wb_format_count(wb_json_count(point, "fragments")).text,
                 time_of(point, "ns_per_fragment").text, time_of(point, "floor_p50_ns").text,
                 ratio_of(point).text, notes_of(point).text);
}

#define PACED_COLUMNS "requested/s\tachieved/s\tp50\tp99 \tp99.9 \tround\tlate p99\tfloor\tCPU"

static const section sections[] = {
    {"send", false, "Send cost", "p50\tinterval\tp99 \tround\tfloor\tx floor", "lrrrrrrl",
     send_row},
    {"rtt", false, "Round trip (whole, never halved)",
     "p50\tinterval\tp99 \tp99.9 \tmax\tround\tfloor\tx floor\tCPU", "lrrrrrrrrrl", rtt_row},
    {"rtt", true, "Round trip under load (whole, from when each message was due)", PACED_COLUMNS,
     "lrrrrrrrrrl", paced_row},
    {"stream", false, "Throughput (delivered)",
     "messages/s\tinterval\tbytes/s\tfloor/s\tx floor\tCPU/message", "lrrrrrrl", stream_row},
    {"stream", true, "One way under load (from when each message was due; on one host only)",
     PACED_COLUMNS, "lrrrrrrrrrl", paced_row},
    {"fragmented", false, "One RTPS write (no network)",
     "p50\tinterval\tfragments\tper fragment\tfloor\tx floor", "lrrrrrrl", fragmented_row}};

/* Whether two skipped points can share a row. */
static bool skipped_alike(const json_t *point, const json_t *other)
{
    static const char *const keys[] = {"status", "reason", "transport", "bench"};
    bool alike = wb_point_is(point, "skipped");
    for (size_t at = 0; at < WB_COUNT(keys); at++) {
        alike &= json_equal(json_object_get(point, keys[at]), json_object_get(other, keys[at]));
    }
    return alike;
}

/* Gives the index of the last point that the row covers. */
static size_t figureless_row(page *self, const json_t *points, size_t first)
{
    const json_t *point = json_array_get(points, first);
    size_t last = first;
    while (skipped_alike(point, json_array_get(points, last + 1))) {
        last++;
    }
    const size_t last_bytes = wb_json_count(json_array_get(points, last), "payload_bytes");
    wb_table_row(&self->table, "%s%s%s\t%s: %s", wb_json_text(point, "id"),
                 last > first ? ".." : "", last > first ? wb_format_size(last_bytes).text : "",
                 wb_json_text(point, "status"), wb_json_text(point, "reason"));
    return last;
}

static void write_section(FILE *out, page *self, const section *kind, const json_t *points)
{
    self->table.align = kind->align;
    for (size_t at = 0; at < json_array_size(points); at++) {
        const json_t *point = json_array_get(points, at);
        if (strcmp(wb_json_text(point, "bench"), kind->bench) != 0 ||
            (json_object_get(point, "requested_hz") != NULL) != kind->paced) {
            continue;
        }
        if (self->table.text == NULL) {
            fprintf(out, "\n%s\n", kind->title);
            wb_table_row(&self->table, "\t%s\t", kind->columns);
        }
        if (wb_point_is(point, "ok")) {
            kind->row(self, point);
        } else {
            at = figureless_row(self, points, at);
        }
    }
    wb_table_write(&self->table, out);
}

static void write_host(FILE *out, const char *title, const json_t *host)
{
    wb_table line = {.align = "l"};
    wb_table_row(&line, "%s %s: %s, kernel %s, tuning %s", title, wb_json_text(host, "name"),
                 wb_json_text(host, "cpu"), wb_json_text(host, "kernel"),
                 wb_json_text(json_object_get(host, "tuning"), "state"));
    wb_table_write(&line, out);
}

static void write_sweep(FILE *out, const json_t *curve)
{
    const bool limited = json_object_get(curve, "limit") != NULL;
    wb_table lines = {.align = "l"};
    wb_table_row(&lines, "%s saturates at %s Hz", wb_json_text(curve, "id"),
                 wb_format_count(wb_json_count(curve, "saturation_hz")).text);
    if (limited) {
        wb_table_row(&lines, "  %s", wb_name_sweep_answer(curve).text);
    }
    if (wb_json_text(curve, "reason")[0] != '\0') {
        wb_table_row(&lines, "  %s", wb_json_text(curve, "reason"));
    }
    wb_table_write(&lines, out);
}

void wb_report_terminal(FILE *out, const json_t *document)
{
    write_host(out, "Host", json_object_get(document, "host"));
    if (json_object_get(document, "peer_host") != NULL) {
        write_host(out, "Far host", json_object_get(document, "peer_host"));
    }
    page self = {0};
    for (size_t at = 0; at < WB_COUNT(sections); at++) {
        write_section(out, &self, &sections[at], json_object_get(document, "results"));
    }
    fputs("\nfloor: the bare system call or copy doing the same work\n"
          "x floor: time over the floor's time in the same round; the median of the rounds\n",
          out);
    if (self.has_tails) {
        fputs("round: the length of one round; a tail shows nothing that takes longer to come\n",
              out);
    }
    if (self.marked) {
        fputs("*: too few samples for this percentile; raise --count or --duration\n", out);
    }
    if (wb_name_warning_kinds(document).text[0] != '\0') {
        fprintf(out, "warnings of this run: %s\n", wb_name_warning_kinds(document).text);
    }
    size_t at;
    const json_t *curve;
    json_array_foreach (json_object_get(document, "sweeps"), at, curve) {
        fputs(at == 0 ? "\n" : "", out);
        write_sweep(out, curve);
    }
}
