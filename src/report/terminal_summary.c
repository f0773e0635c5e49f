#include "report/terminal_summary.h"

#include "judge/ranking.h"
#include "report/naming.h"
#include "report/table.h"

#include <string.h>

enum { BEST = '+', TIED = '=', UNDECIDED = '?' };

/* The series of one group that crossed the same link. */
typedef struct grid {
    wb_pool *pool;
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

static grid grid_of(wb_pool *pool, const wb_group *group, const char *link)
{
    grid self = {.pool = pool};
    for (size_t at = 0; at < group->series_count; at++) {
        const wb_series *series = group->series[at];
        if (!series->is_harness && series->first->ok &&
            strcmp(series->first->point->spec.link, link) == 0) {
            *WB_APPEND(pool, self.rows, self.row_count) = series;
        }
    }
    for (size_t at = 0; at < group->count; at += wb_group_run(group, at)) {
        *WB_APPEND(pool, self.columns, self.column_count) = group->entries[at];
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

/* As "shm is the fastest at 32 B to 1 MiB", or NULL for a row that never is. */
static const char *name_wins(const grid *self, size_t row)
{
    wb_texts spans = {0};
    for (size_t first = 0; first < self->column_count; first++) {
        size_t end = first;
        while (end < self->column_count && *mark_at(self, row, end) == BEST) {
            end++;
        }
        if (end > first) {
            wb_texts_addf(self->pool, &spans, "%s%s%s", wb_name_x(self->columns[first]).text,
                          end > first + 1 ? " to " : "",
                          end > first + 1 ? wb_name_x(self->columns[end - 1]).text : "");
            first = end;
        }
    }
    return spans.count > 0
               ? wb_pool_text(self->pool, "%s is the fastest at %s.", self->rows[row]->line.name,
                              wb_texts_join(self->pool, &spans, " and "))
               : NULL;
}

static void write_grid(FILE *out, const grid *self, const char *title)
{
    wb_pool *pool = self->pool;
    char *align =
        memset(wb_pool_alloc(pool, self->column_count + 2, 1), 'r', self->column_count + 1);
    align[0] = 'l';
    wb_table table = {.align = align};
    wb_texts wins = {0};
    for (size_t row = 0; row < self->row_count; row++) {
        const char *sentence = name_wins(self, row);
        if (sentence != NULL) {
            wb_texts_add(pool, &wins, sentence);
        }
    }
    wb_table_row(&table, "%s", "");
    wb_table_row(&table, "%s (%s): %s", title,
                 self->rows[0]->first->cost.from_throughput ? "messages/s" : "p50",
                 wins.count > 0 ? wb_texts_join(pool, &wins, " ") : "none is clearly the fastest.");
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
    wb_table_write(&table, out);
}

static void write_group(FILE *out, wb_pool *pool, const wb_group *group, bool *opened)
{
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
        write_grid(out, &made, group->title);
    }
}

void wb_terminal_summary(FILE *out, const wb_series_index *index)
{
    bool opened = false;
    /* Backwards, so that the round trip is the last thing on the screen. */
    for (size_t at = index->group_count; at-- > 0;) {
        const wb_group *group = index->groups[at];
        if (group->kind == WB_GROUP_BY_SIZE &&
            strcmp(group->first->point->spec.bench, "fragmented") != 0) {
            write_group(out, index->pool, group, &opened);
        }
    }
}
