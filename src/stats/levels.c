#include "stats/levels.h"

#include "stats/robust.h"

#include <math.h>
#include <string.h>

/* The median distance between two normal values, in standard deviations. */
#define MEDIAN_DISTANCE 0.9539
/* A greater distance between neighbours is an outlier, a step or a flip to another speed. */
#define LEAST_JUMP 0.2
#define LEAST_PENALTY 8.0

/* A coarse clock makes many neighbours equal, so the estimate has a lower limit. */
wb_signal wb_signal_of(wb_pool *pool, const double *values, size_t count, double least_change)
{
    double *distances = wb_pool_alloc(pool, count - 1, sizeof *distances);
    for (size_t at = 1; at < count; at++) {
        distances[at - 1] = fabs(values[at] - values[at - 1]);
    }
    wb_sort(distances, count - 1);
    size_t usual = count / 2;
    while (usual < count - 1 && distances[usual] < LEAST_JUMP) {
        usual++;
    }
    const double noise = wb_quantile(distances, usual, 0.5) / MEDIAN_DISTANCE;
    return (wb_signal){values, count, least_change, fmax(noise, least_change / 4)};
}

double wb_level_of(const double *values, size_t count, double noise)
{
    double best = 0;
    double least_loss = INFINITY;
    for (size_t tried = 0; tried < count; tried++) {
        double loss = 0;
        for (size_t at = 0; at < count; at++) {
            loss += wb_level_loss(values[at], values[tried], noise);
        }
        if (loss < least_loss) {
            least_loss = loss;
            best = values[tried];
        }
    }
    double sum = 0;
    size_t near = 0;
    for (size_t at = 0; at < count; at++) {
        if (fabs(values[at] - best) <= 3 * noise) {
            sum += values[at];
            near++;
        }
    }
    return sum / (double)near;
}

/* The best way to explain the values so far, if the last piece has this level. */
typedef struct path {
    double level;
    double cost;
    size_t start; /* of that piece */
} path;

/* The paper keeps the cost as an exact function of the level. Here it is kept at the signal's own
 * values, half a standard deviation or more apart. */
static path *choose_levels(wb_pool *pool, const wb_signal *signal, size_t *count)
{
    double *sorted = wb_pool_alloc(pool, signal->count, sizeof *sorted);
    memcpy(sorted, signal->values, signal->count * sizeof *sorted);
    wb_sort(sorted, signal->count);
    path *paths = wb_pool_alloc(pool, signal->count, sizeof *paths);
    *count = 0;
    for (size_t at = 0; at < signal->count; at++) {
        if (at == 0 || sorted[at] >= paths[*count - 1].level + signal->noise / 2) {
            paths[(*count)++].level = sorted[at];
        }
    }
    return paths;
}

size_t *wb_level_starts(wb_pool *pool, const wb_signal *signal, size_t *pieces)
{
    size_t path_count;
    path *paths = choose_levels(pool, signal, &path_count);
    const double penalty = fmax(2 * log((double)signal->count), LEAST_PENALTY);
    size_t *start_of = wb_pool_alloc(pool, signal->count, sizeof *start_of);
    double least_cost = 0;
    for (size_t at = 0; at < signal->count; at++) {
        const double cost_of_cut = least_cost + penalty;
        least_cost = INFINITY;
        for (path *each = paths; each < paths + path_count; each++) {
            if (each->cost > cost_of_cut) {
                *each = (path){each->level, cost_of_cut, at};
            }
            each->cost += wb_level_loss(signal->values[at], each->level, signal->noise);
            if (each->cost < least_cost) {
                least_cost = each->cost;
                start_of[at] = each->start;
            }
        }
    }
    *pieces = 0;
    for (size_t end = signal->count; end > 0; end = start_of[end - 1]) {
        ++*pieces;
    }
    size_t *starts = wb_pool_alloc(pool, *pieces + 1, sizeof *starts);
    starts[*pieces] = signal->count;
    for (size_t piece = *pieces; piece > 0; piece--) {
        starts[piece - 1] = start_of[starts[piece] - 1];
    }
    return starts;
}
