#include "report/terminal_summary.h"

#include "judge/ranking.h"
#include "report/naming.h"
#include "report/table.h"

#include <string.h>

enum { BEST = '+', TIED = '=', UNDECIDED = '?' };

/* The series of one group that crossed the same link. */
typedef struct grid {
    wb_pool *pool;
    const wb_group *group;
    const wb_series **rows;
    size_t row_count;
    const wb_entry **columns; /* any entry at that place of the axis */
    size_t column_count;
    char *marks; /* row by row */
} grid;

static const wb_point *point_at(const grid *self, size_t row, size_t column)
{
    const wb_series *series = self->rows[row];
    for (size_t at = 0; at < series->count; at++) {
        if (series->entries[at]->x == self->columns[column]->x) {
            return series->entries[at]->point;
        }
    }
    return NULL;
}

static char *mark_at(const grid *self, size_t row, size_t column)
{
    return &self->marks[row * self->column_count + column];
}

static void mark_column(const grid *self, size_t column)
{
    const wb_point **points = wb_pool_alloc(self->pool, self->row_count, sizeof(wb_point *));
    wb_standing *standings = wb_pool_alloc(self->pool, self->row_count, sizeof *standings);
    for (size_t row = 0; row < self->row_count; row++) {
        points[row] = point_at(self, row, column);
    }
    const wb_ranking ranking = wb_rank(points, self->row_count, WB_TIE_PERCENT, standings);
    bool tied = false;
    for (size_t row = 0; row < self->row_count; row++) {
        const bool open = standings[row] == WB_TOO_FEW_ROUNDS || standings[row] == WB_STARVED;
        tied |= standings[row] == WB_TIED;
        *mark_at(self, row, column) = (char)(standings[row] == WB_TIED ? TIED
                                             : open                    ? UNDECIDED
                                                                       : ' ');
    }
    if (ranking.ranked > 1) {
        *mark_at(self, ranking.best, column) = (char)(ranking.clear ? BEST
                                                      : tied        ? TIED
                                                                    : UNDECIDED);
    }
}

/* A transport that broke keeps its row, so that the summary does not hide it. */
static bool any_was_tried(wb_entry *const *entries, size_t count)
{
    bool tried = false;
    for (size_t at = 0; at < count; at++) {
        tried |= entries[at]->ok || wb_point_went_wrong(entries[at]->point);
    }
    return tried;
}

static grid grid_of(wb_pool *pool, const wb_group *group, const char *link)
{
    grid self = {.pool = pool, .group = group};
    for (size_t at = 0; at < group->series_count; at++) {
        const wb_series *series = group->series[at];
        if (!series->is_harness && any_was_tried(series->entries, series->count) &&
            strcmp(series->first->point->spec.link, link) == 0) {
            *WB_APPEND(pool, self.rows, self.row_count) = series;
        }
    }
    for (size_t at = 0; at < group->count; at += wb_group_run(group, at)) {
        if (any_was_tried(&group->entries[at], wb_group_run(group, at))) {
            *WB_APPEND(pool, self.columns, self.column_count) = group->entries[at];
        }
    }
    self.marks = wb_pool_alloc(pool, self.row_count * self.column_count + 1, 1);
    for (size_t column = 0; column < self.column_count; column++) {
        mark_column(&self, column);
    }
    return self;
}

static const char *cell_of(wb_pool *pool, const wb_point *point)
{
    if (!wb_point_is_ok(point)) {
        return wb_point_went_wrong(point)
                   ? wb_pool_text(pool, "%s", wb_point_status_name(point).text)
                   : "-";
    }
    if (point->lost > 0) {
        return wb_pool_text(pool, "%s lost",
                            wb_format_share((double)point->lost / (double)point->sent).text);
    }
    const wb_cost cost = wb_point_cost(point);
    return wb_pool_text(
        pool, "%s",
        (cost.from_throughput ? wb_format_quantity(1e9 / cost.ns) : wb_format_ns(cost.ns)).text);
}

/* As "shm is the fastest" or "udp and tcp tie", or "" when the rounds do not tell. */
static const char *name_outcome(const grid *self, size_t column)
{
    enum { MOST_NAMED = 3 };
    wb_texts tied = {0};
    bool open = false;
    for (size_t row = 0; row < self->row_count; row++) {
        const char mark = *mark_at(self, row, column);
        if (mark == BEST) {
            return wb_pool_text(self->pool, "%s is the fastest", self->rows[row]->line.name);
        }
        if (mark == TIED) {
            wb_texts_add(self->pool, &tied, self->rows[row]->line.name);
        }
        open |= mark == UNDECIDED;
    }
    return tied.count > 0 && !open
               ? wb_pool_text(self->pool, "%s tie", wb_name_list(self->pool, &tied, MOST_NAMED))
               : "";
}

/* Neighbouring columns with the same outcome share a clause. */
static const char *name_outcomes(const grid *self)
{
    wb_texts clauses = {0};
    for (size_t first = 0, end = 0; first < self->column_count; first = end) {
        const char *outcome = name_outcome(self, first);
        while (end < self->column_count && strcmp(name_outcome(self, end), outcome) == 0) {
            end++;
        }
        const wb_label from = wb_name_x(self->columns[first]);
        if (outcome[0] != '\0' && end == first + 1) {
            wb_texts_addf(self->pool, &clauses, "%s at %s", outcome, from.text);
        } else if (outcome[0] != '\0') {
            wb_texts_addf(self->pool, &clauses, "%s from %s to %s", outcome, from.text,
                          wb_name_x(self->columns[end - 1]).text);
        }
    }
    return clauses.count > 0 ? wb_texts_join(self->pool, &clauses, "; ")
                             : "none is clearly the fastest";
}

/* What `send` times depends on the transport, so one run can have several groups of it. */
static wb_texts list_other_senders(const wb_series_index *index, const wb_group *group)
{
    wb_texts names = {0};
    for (size_t at = 0; at < index->count; at++) {
        const wb_entry *entry = index->entries[at];
        const wb_series *series = entry->series;
        if (entry->ok && series->group != group && !series->is_harness &&
            strcmp(entry->point->spec.bench, "send") == 0 &&
            strcmp(group->first->point->spec.bench, "send") == 0 &&
            !wb_texts_have(&names, series->transport)) {
            wb_texts_add(index->pool, &names, series->transport);
        }
    }
    return names;
}

static void write_grid(FILE *out, const grid *self, const wb_texts *other_senders)
{
    wb_pool *pool = self->pool;
    char *align =
        memset(wb_pool_alloc(pool, self->column_count + 2, 1), 'r', self->column_count + 1);
    align[0] = 'l';
    wb_table table = {.align = align};
    wb_table_row(&table, "%s", "");
    wb_table_row(&table, "%s, %s: %s.", self->group->title,
                 self->group->first->cost.from_throughput ? "messages/s" : "p50",
                 name_outcomes(self));
    wb_table_row(&table, "%s", "");
    for (size_t column = 0; column < self->column_count; column++) {
        wb_table_extend(&table, "\t%s ", wb_name_x(self->columns[column]).text);
    }
    for (size_t row = 0; row < self->row_count; row++) {
        wb_table_row(&table, "%s", self->rows[row]->line.name);
        for (size_t column = 0; column < self->column_count; column++) {
            wb_table_extend(&table, "\t%s%c", cell_of(pool, point_at(self, row, column)),
                            *mark_at(self, row, column));
        }
    }
    if (other_senders->count > 0) {
        wb_table_row(&table, "Not ranked here, because their send does other work: %s.",
                     wb_texts_join(pool, other_senders, ", "));
    }
    wb_table_write(&table, out);
}

static void write_group(FILE *out, const wb_series_index *index, const wb_group *group,
                        bool *opened)
{
    wb_pool *pool = index->pool;
    const wb_texts other_senders = list_other_senders(index, group);
    wb_texts links = {0};
    for (size_t at = 0; at < group->series_count; at++) {
        const char *link = group->series[at]->first->point->spec.link;
        if (!wb_texts_have(&links, link)) {
            wb_texts_add(pool, &links, link);
        }
    }
    for (size_t at = 0; at < links.count; at++) {
        const grid made = grid_of(pool, group, links.items[at]);
        if (made.row_count < 2) {
            continue;
        }
        if (!*opened) {
            fprintf(
                out,
                "\nSummary. %c is the best, beyond the noise; %c ties for the best; %c needs more "
                "rounds or a quieter host.\n",
                BEST, TIED, UNDECIDED);
            *opened = true;
        }
        write_grid(out, &made, &other_senders);
    }
}

void wb_terminal_summary(FILE *out, const wb_series_index *index)
{
    bool opened = false;
    /* Backwards, so that the round trip is the last thing on the screen. */
    for (size_t at = index->group_count; at-- > 0;) {
        const wb_group *group = index->groups[at];
        /* A sweep has an answer of its own, and other rates for each transport. */
        const bool by_rate =
            group->kind == WB_GROUP_BY_LOAD && group->first->source->document.sweep_count == 0;
        if ((group->kind == WB_GROUP_BY_SIZE || by_rate) && group->first->ok &&
            strcmp(group->first->point->spec.bench, "fragmented") != 0) {
            write_group(out, index, group, &opened);
        }
    }
}
