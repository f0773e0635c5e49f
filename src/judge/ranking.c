#include "judge/ranking.h"

#include "stats/scatter.h"

#include <math.h>

/* Either of two equal points may come out best, so each direction gets half of 5%. */
#define RISK 0.025

/* Fewer give no 95% interval for a median, so they cannot show that two points are alike. */
enum { ROUNDS_FOR_A_TIE = 6 };

/* A wider gap that the rounds cannot confirm is an open question, and no tie. */
#define WIDEST_TIE_PERCENT 10.0

typedef struct evidence {
    size_t rounds;
    wb_scatter scatter; /* of the logarithms of their times */
} evidence;

static evidence evidence_of(const wb_point *point)
{
    double logs[WB_MAX_ROUNDS];
    size_t count = 0;
    for (size_t at = 0; at < WB_MIN(point->round_count, WB_MAX_ROUNDS); at++) {
        const double ns = wb_round_cost(&point->rounds[at]).ns;
        if (ns > 0) {
            logs[count++] = log(ns);
        }
    }
    /* A fifth at each end, so that one disturbed round of the usual seven does not matter. */
    return (evidence){count, wb_scatter_trimmed(logs, count, count / 5)};
}

static wb_standing stand_against(const wb_point *best, evidence of_best, const wb_point *rival,
                                 double tie_percent)
{
    const evidence of_rival = evidence_of(rival);
    const size_t rounds = WB_MIN(of_best.rounds, of_rival.rounds);
    const double at_most = wb_point_cost(best).ns + best->clock_error_ns;
    const double at_least = wb_point_cost(rival).ns - rival->clock_error_ns;
    if (rounds > 1 && at_least > at_most * (1 + tie_percent / 100) &&
        of_rival.scatter.mean - of_best.scatter.mean >
            wb_scatter_margin(of_best.scatter, of_rival.scatter, RISK)) {
        return wb_point_was_starved(rival) ? WB_STARVED : WB_WORSE;
    }
    const bool is_near = at_least <= at_most * (1 + fmax(tie_percent, WIDEST_TIE_PERCENT) / 100);
    return rounds >= ROUNDS_FOR_A_TIE && is_near ? WB_TIED : WB_TOO_FEW_ROUNDS;
}

static bool is_faster(const wb_point *one, const wb_point *other)
{
    return wb_point_cost(one).ns < wb_point_cost(other).ns;
}

wb_ranking wb_rank(const wb_point *const *points, size_t count, double tie_percent,
                   wb_standing *standings)
{
    wb_ranking ranking = {0};
    for (size_t at = 0; at < count; at++) {
        const wb_point *point = points[at];
        if (!wb_point_is_ok(point) || point->lost > 0 || !(wb_point_cost(point).ns > 0)) {
            standings[at] = WB_UNRANKED;
            continue;
        }
        standings[at] = WB_BEST;
        if (ranking.ranked == 0 || is_faster(point, points[ranking.best])) {
            ranking.next = ranking.best;
            ranking.best = at;
        } else if (ranking.ranked == 1 || is_faster(point, points[ranking.next])) {
            ranking.next = at;
        }
        ranking.ranked++;
    }
    if (ranking.ranked < 2) {
        return ranking;
    }
    const wb_point *best = points[ranking.best];
    const evidence of_best = evidence_of(best);
    ranking.clear = true;
    for (size_t at = 0; at < count; at++) {
        if (standings[at] != WB_UNRANKED && at != ranking.best) {
            standings[at] = stand_against(best, of_best, points[at], tie_percent);
            ranking.clear &= standings[at] == WB_WORSE;
        }
    }
    return ranking;
}
