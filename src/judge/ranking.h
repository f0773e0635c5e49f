/* Which of several points that did the same work is the fastest, and whether the rounds show it.
 * The terminal and the report share this rule; docs/reports.md explains it. */
#ifndef WB_JUDGE_RANKING_H
#define WB_JUDGE_RANKING_H

#include "model/point.h"

/* Within one run, a smaller difference is a tie however steady the rounds are. */
#define WB_TIE_PERCENT 1.0

typedef enum wb_standing {
    WB_UNRANKED, /* NULL, without a figure, or with loss, which flatters a figure */
    WB_BEST,     /* the least wb_point_cost(). It has won only if the ranking says `clear` */
    WB_TIED,     /* within 10% of the best, with rounds enough, which show no difference */
    WB_TOO_FEW_ROUNDS,
    WB_STARVED, /* slower than the best, but it lacked CPU time, so that proves nothing */
    WB_WORSE    /* beyond the noise, with 95% confidence */
} wb_standing;

typedef struct wb_ranking {
    size_t ranked; /* how many are not WB_UNRANKED */
    size_t best;   /* an index, if one is ranked */
    size_t next;   /* the second fastest, if two are */
    bool clear;    /* two or more are ranked, and all but the best are WB_WORSE */
} wb_ranking;

/* Fills `standings`, which has `count` places. `tie_percent` is usually WB_TIE_PERCENT. */
wb_ranking wb_rank(const wb_point *const *points, size_t count, double tie_percent,
                   wb_standing *standings);

#endif
