#include "report/terminal.h"

#include "base/map.h"
#include "benches/bench.h"
#include "report/naming.h"
#include "report/table.h"
#include "report/terminal_spikes.h"
#include "report/terminal_summary.h"
#include "report/titles.h"
#include "report/topics.h"
#include "report/trip_table.h"

#include <ctype.h>
#include <string.h>

/* The kinds of table, as bits. */
enum { ONE_END = 1, TWO_ENDS = 2, THROUGHPUT = 4, PACED = 8, FRAGMENTS = 16 };
enum { TAILS = ONE_END | TWO_ENDS | PACED, TIMED = TAILS | FRAGMENTS };

typedef struct page {
    wb_pool *pool;
    wb_table table;
    bool has_floors;
    bool has_tails;
    bool mixes_waits; /* in the table at hand */
    bool marked;      /* some percentile lacks samples */
} page;

static const char *time_of(wb_pool *pool, double ns)
{
    return ns > 0 ? wb_pool_text(pool, "%s", wb_format_ns(ns).text) : "-";
}

static const char *rate_of(wb_pool *pool, double hz)
{
    return hz > 0 ? wb_pool_text(pool, "%s", wb_format_quantity(hz).text) : "-";
}

static const char *tail_of(wb_pool *pool, const wb_latency *latency, size_t percentile)
{
    return wb_pool_text(pool, "%s%c", time_of(pool, latency->percentile_ns[percentile]),
                        wb_latency_supports(latency, percentile) ? ' ' : '*');
}

/* The interval, as percentages of the figure. */
static const char *spread_of(wb_pool *pool, const wb_point *point, double figure, double low,
                             double high)
{
    return point->round_count > 1 && figure > 0
               ? wb_pool_text(pool, "-%.0f%% +%.0f%%", 100 * (1 - low / figure),
                              100 * (high / figure - 1))
               : "-";
}

/* What sets a row apart from those around it. */
static const char *notes_of(wb_pool *pool, const wb_point *point, bool mixes_waits)
{
    static const char *const events[] = {"repairs", "stray", "duplicated", "reordered"};
    const char *wait = wb_stored_setting(pool, point, WB_SETTING_wait);
    const char *offload = wb_fields_text(&point->found, "offload");
    wb_texts notes = {0};
    if (point->clock_error_ns > 0) {
        wb_texts_addf(pool, &notes, "clock error up to %s", time_of(pool, point->clock_error_ns));
    }
    if (point->interpreter_ns > 0) {
        wb_texts_add(pool, &notes, wb_name_interpreter(pool, point));
    }
    if (point->rate_shortfall) {
        wb_texts_add(pool, &notes, "RATE NOT REACHED");
    }
    if (wb_floor_remark(point) != NULL) {
        wb_texts_add(pool, &notes, wb_floor_remark(point));
    }
    if (wait[0] != '\0' && (mixes_waits || strcmp(wait, "spin") != 0)) {
        wb_texts_addf(pool, &notes, "wait %s", wait);
    }
    wb_name_terms(pool, point, &notes);
    if (point->spec.batch > 1) {
        wb_texts_addf(pool, &notes, "batch %s%s%s", wb_format_count(point->spec.batch).text,
                      offload[0] != '\0' ? ", offload " : "", offload);
    }
    if (strncmp(point->timed, "copy-in plus copy-out", 21) == 0) {
        wb_texts_add(pool, &notes, "copy-in plus copy-out");
    }
    if (point->timed_batch > 1) {
        wb_texts_addf(pool, &notes, "timed by %s", wb_format_count(point->timed_batch).text);
    }
    for (size_t at = 0; at < WB_COUNT(events); at++) {
        const double count = wb_fields_number(&point->counters, events[at]);
        if (count > 0 && count < 0x1p63) {
            wb_texts_addf(pool, &notes, "%s %s", events[at], wb_format_count((uint64_t)count).text);
        }
    }
    if (point->warnings.count > 0) {
        wb_texts_addf(pool, &notes, "warnings: %s", wb_name_warning_kinds(pool, &point->warnings));
    }
    return wb_texts_join(pool, &notes, ", ");
}

/* The point's row, or the headings. Gives how many columns lie between the id and the notes. */
static int add_row(page *self, unsigned kind, const wb_point *point, bool headings)
{
    wb_pool *pool = self->pool;
    const wb_latency *latency = &point->latency;
    const double p50_ns = latency->percentile_ns[WB_P50];
    const bool has_ratio = point->floor_ratio > 0 && wb_floor_remark(point) == NULL;
    const struct {
        unsigned kinds;
        const char *heading;
        const char *figure;
    } columns[] = {
        {PACED, "requested/s", rate_of(pool, point->spec.rate_hz)},
        {PACED, "achieved/s", rate_of(pool, point->achieved_hz)},
        {THROUGHPUT, "messages/s", rate_of(pool, point->messages_per_sec)},
        {THROUGHPUT, "interval",
         spread_of(pool, point, point->messages_per_sec, point->low_messages_per_sec,
                   point->high_messages_per_sec)},
        {THROUGHPUT, "bytes/s",
         wb_pool_text(pool, "%s", wb_format_bytes(point->bytes_per_sec).text)},
        {TIMED, "p50", time_of(pool, p50_ns)},
        {TIMED & ~PACED, "interval",
         spread_of(pool, point, p50_ns, point->p50_low_ns, point->p50_high_ns)},
        {TAILS, "p99 ", tail_of(pool, latency, WB_P99)},
        {TWO_ENDS | PACED, "p99.9 ", tail_of(pool, latency, WB_P999)},
        {TWO_ENDS, "max", time_of(pool, latency->max_ns)},
        {TAILS, "round", time_of(pool, wb_round_ns_of(point))},
        {PACED, "late p99", time_of(pool, (double)point->lateness_p99_ns)},
        {FRAGMENTS, "fragments", wb_pool_text(pool, "%s", wb_format_count(point->fragments).text)},
        {FRAGMENTS, "per fragment", time_of(pool, point->ns_per_fragment)},
        {TIMED, "floor", time_of(pool, point->floor.p50_ns)},
        {THROUGHPUT, "floor/s", rate_of(pool, point->floor.messages_per_sec)},
        {~(unsigned)PACED, "x floor",
         has_ratio ? wb_pool_text(pool, "%.2f", point->floor_ratio) : "-"},
        {TWO_ENDS | PACED, "CPU",
         point->cpu_percent > 0 ? wb_pool_text(pool, "%.0f%%", point->cpu_percent) : "-"},
        {THROUGHPUT, "CPU/message", time_of(pool, point->cpu_ns_per_message)}};
    int count = 0;
    wb_table_row(&self->table, "%s", headings ? "" : point->id);
    for (size_t at = 0; at < WB_COUNT(columns); at++) {
        if ((columns[at].kinds & kind) != 0) {
            wb_table_extend(&self->table, "\t%s",
                            headings ? columns[at].heading : columns[at].figure);
            self->marked |= !headings && strchr(columns[at].figure, '*') != NULL;
            count++;
        }
    }
    wb_table_extend(&self->table, "\t%s", headings ? "" : notes_of(pool, point, self->mixes_waits));
    self->has_tails |= !headings && (kind & TAILS) != 0;
    return count;
}

/* Whether two skipped points can share a row. */
static bool skipped_alike(const wb_point *point, const wb_point *other)
{
    return point->status == WB_POINT_SKIPPED && other->status == WB_POINT_SKIPPED &&
           strcmp(point->reason, other->reason) == 0 &&
           strcmp(point->spec.transport, other->spec.transport) == 0 &&
           strcmp(point->spec.variant, other->spec.variant) == 0 &&
           point->spec.rate_hz == other->spec.rate_hz && point->spec.readers == other->spec.readers;
}

/* Gives how many of the points the row covers. */
static size_t add_figureless_row(page *self, const wb_point *const *points, size_t count)
{
    const wb_point *point = points[0];
    size_t last = 0;
    while (last + 1 < count && skipped_alike(point, points[last + 1])) {
        last++;
    }
    const char *size = strchrnul(point->id, '/');
    const char *rest = *size != '\0' ? strchrnul(size + 1, '/') : size;
    wb_table_row(&self->table, "%.*s%s%s%s\t%s: %s", (int)(rest - point->id), point->id,
                 last > 0 ? ".." : "",
                 last > 0 ? wb_format_size(points[last]->spec.payload_bytes).text : "", rest,
                 wb_point_status_name(point).text, point->reason);
    return last + 1;
}

/* A bench that this release does not know is shown by the figures that it has. */
static void write_table(FILE *out, page *self, const wb_document *document, const char *name,
                        bool paced)
{
    const wb_bench *bench = wb_bench_named(name);
    unsigned kind = bench == NULL || wb_bench_has_two_ends(bench) ? TWO_ENDS : ONE_END;
    const wb_point **points = NULL;
    size_t count = 0;
    for (size_t at = 0; at < document->point_count; at++) {
        const wb_point *point = &document->points[at];
        if (strcmp(point->spec.bench, name) == 0 && (point->spec.rate_hz > 0) == paced &&
            !wb_is_of_graph(point)) {
            *WB_APPEND(self->pool, points, count) = point;
            kind = point->fragments > 0                   ? FRAGMENTS
                   : wb_point_cost(point).from_throughput ? THROUGHPUT
                                                          : kind;
            self->has_floors |= !point->spec.no_floor;
        }
    }
    if (count == 0) {
        return;
    }
    self->mixes_waits = false;
    for (size_t at = 1; at < count; at++) {
        self->mixes_waits |= wb_waits_differ(points[at - 1], points[at]);
    }
    kind = paced ? PACED : bench != NULL && bench->counts_throughput ? THROUGHPUT : kind;
    const char *heading = bench == NULL ? NULL : paced ? bench->paced_heading : bench->heading;
    wb_table_row(&self->table, "%s", "");
    wb_table_row(&self->table, "%s",
                 heading != NULL ? heading : wb_pool_text(self->pool, "Bench %s", name));
    const int columns = add_row(self, kind, points[0], true);
    for (size_t at = 0; at < count;) {
        if (wb_point_is_ok(points[at])) {
            add_row(self, kind, points[at++], false);
        } else {
            at += add_figureless_row(self, points + at, count - at);
        }
    }
    self->table.align = wb_pool_text(self->pool, "l%.*sl", columns, "rrrrrrrrrrrrrrrr");
    wb_table_write(&self->table, out);
}

/* With no tab, which would start a cell. The `own` texts of a report get a terminal's signs. */
static const char *plain(wb_pool *pool, const char *text, bool own)
{
    static const char *const signs[][2] = {
        {"\t", "?"}, {"µ", "u"}, {WB_NO_FIGURE, "-"}, {"†", "*"}, {"±", "+-"}};
    char *made = wb_pool_alloc(pool, strlen(text) + 1, 1);
    for (char *end = made; *text != '\0';) {
        const size_t known = own ? WB_COUNT(signs) : 1;
        size_t at = 0;
        while (at < known && strncmp(text, signs[at][0], strlen(signs[at][0])) != 0) {
            at++;
        }
        if (at < known) {
            end = stpcpy(end, signs[at][1]);
            text += strlen(signs[at][0]);
        } else {
            *end++ = *text++;
        }
    }
    return made;
}

/* Its notes come before it when it must be the last thing on the screen. */
static void write_block(FILE *out, const wb_block *block, bool last)
{
    wb_pool *pool = block->pool;
    char *align = wb_pool_alloc(pool, block->columns.count + 1, 1);
    wb_table table = {.align = align};
    const char *notes = plain(pool, wb_texts_join(pool, &block->notes, " "), true);
    if (block->cell_count == 0) {
        return;
    }
    wb_table_row(&table, "%s", "");
    wb_table_row(&table, "%s%s%s", plain(pool, block->title, false),
                 block->lead[0] != '\0' ? ". " : "", block->lead);
    if (last && notes[0] != '\0') {
        wb_table_row(&table, "%s", notes);
    }
    wb_table_row(&table, "%s", "");
    for (size_t at = 0; at < block->columns.count; at++) {
        const char *heading = block->columns.items[at];
        align[at] = heading[0] == '>' ? 'r' : 'l';
        heading += heading[0] == '>';
        if (at > 0) {
            wb_table_extend(&table, "\t%c%s",
                            islower((unsigned char)heading[1]) ? tolower(heading[0]) : heading[0],
                            heading + 1);
        }
    }
    for (const wb_cell *cell = block->cells; cell < block->cells + block->cell_count; cell++) {
        const bool figure = align[cell->column] == 'r';
        const char *text = cell->aside[0] != '\0'
                               ? wb_pool_text(pool, "%s (%s)", cell->text, cell->aside)
                               : cell->text;
        if (cell->column == 0) {
            wb_table_row(&table, "%s", plain(pool, text, false));
        } else {
            wb_table_extend(&table, "\t%s",
                            plain(pool, text, figure || strcmp(text, WB_NO_FIGURE) == 0));
        }
    }
    if (!last && notes[0] != '\0') {
        wb_table_row(&table, "%s", notes);
    }
    wb_table_write(&table, out);
}

static wb_series_index index_of(wb_pool *pool, const wb_document *document)
{
    wb_source *source = wb_pool_alloc(pool, 1, sizeof *source);
    *source = (wb_source){.kind = WB_SOURCE_RESULT, .document = *document, .name = ""};
    wb_series_index index = wb_series_index_build(pool, source, 1);
    wb_name_groups_and_series(&index);
    return index;
}

/* Gives a section with the totals of each transport. */
static const wb_section *write_topics(FILE *out, wb_pool *pool, const wb_series_index *index)
{
    enum { MOST_SUBSCRIBERS = 12, MOST_NODES = 8 };
    wb_outline outline = {.pool = pool};
    wb_section *details = wb_add_section(&outline, "", "");
    wb_section *totals = wb_add_section(&outline, "", "");
    size_t next = 0;
    for (wb_topics topics; (topics = wb_next_topics(index, &next)).count > 0;) {
        topics.by_id = true;
        write_block(out, wb_table_of_topics(details, topics), false);
        write_block(out, wb_table_of_subscribers(details, topics, MOST_SUBSCRIBERS), false);
        write_block(out, wb_table_of_events(details, topics), false);
        write_block(out, wb_table_of_nodes(details, topics, MOST_NODES), false);
        wb_table_of_totals(totals, topics);
    }
    return totals;
}

static void add_host(wb_table *lines, const char *title, const wb_fields *host)
{
    wb_table_row(lines, "%s %s: %s, kernel %s, tuning %s", title, wb_fields_text(host, "name"),
                 wb_fields_text(host, "cpu"), wb_fields_text(host, "kernel"),
                 wb_fields_text(wb_fields_group(host, "tuning"), "state"));
}

static void add_footnotes(wb_table *lines, const page *self, const wb_document *document)
{
    wb_table_row(lines, "%s", "");
    if (self->has_floors) {
        wb_table_row(lines, "floor: the bare system call or copy doing the same work");
        wb_table_row(
            lines,
            "x floor: time over the floor's time in the same round; the median of the rounds");
    }
    if (self->has_tails) {
        wb_table_row(
            lines,
            "round: the length of one round; a tail shows nothing that takes longer to come");
    }
    if (self->marked) {
        wb_table_row(lines, "*: too few samples for this percentile; raise --count or --duration");
    }
    if (document->warnings.count > 0) {
        wb_table_row(lines, "warnings of this run: %s",
                     wb_name_warning_kinds(self->pool, &document->warnings));
    }
    for (size_t at = 0; at < document->sweep_count; at++) {
        const wb_curve *curve = &document->sweeps[at];
        if (at == 0) {
            wb_table_row(lines, "%s", "");
        }
        wb_table_row(lines, "%s saturates at %s Hz", curve->id,
                     wb_format_count(curve->saturation_hz > 0 && curve->saturation_hz < 0x1p63
                                         ? (uint64_t)curve->saturation_hz
                                         : 0)
                         .text);
        if (curve->limit != NULL) {
            wb_table_row(lines, "  %s", wb_name_sweep_answer(self->pool, curve));
        }
        if (curve->reason[0] != '\0') {
            wb_table_row(lines, "  %s", curve->reason);
        }
    }
}

void wb_report_terminal(FILE *out, const wb_document *document)
{
    page self = {.pool = wb_pool_new()};
    wb_table lines = {.align = "l"};
    add_host(&lines, "Host", &document->host);
    if (document->peer_host.count > 0) {
        add_host(&lines, "Far host", &document->peer_host);
    }
    if (wb_common_link(document)[0] != '\0') {
        wb_table_row(&lines, "Emulated link: %s", wb_common_link(document));
    }
    if (document->labels.count > 0) {
        wb_table_row(&lines, "Labels: %s", wb_name_fields(self.pool, &document->labels));
    }
    wb_table_write(&lines, out);

    wb_map benches = {0};
    for (size_t at = 0; at < wb_bench_count; at++) {
        wb_map_use(self.pool, &benches, wb_benches[at]->name);
    }
    for (size_t at = 0; at < document->point_count; at++) {
        wb_map_use(self.pool, &benches, document->points[at].spec.bench);
    }
    for (size_t at = 0; at < benches.count; at++) {
        write_table(out, &self, document, benches.items[at]->key, false);
        write_table(out, &self, document, benches.items[at]->key, true);
    }
    const wb_series_index index = index_of(self.pool, document);
    wb_write_trip_table(out, document);
    const wb_section *totals = write_topics(out, self.pool, &index);
    add_footnotes(&lines, &self, document);
    if (totals->count > 0 && lines.length == 1) {
        wb_table_clear(&lines); /* only its blank line */
    }
    wb_table_write(&lines, out);
    for (size_t at = 0; at < totals->count; at++) {
        write_block(out, totals->blocks[at], true);
    }
    wb_report_terminal_spikes(out, document);
    wb_terminal_summary(out, &index);
    wb_pool_free(self.pool);
}
