/* What to measure next, to narrow the interval around the highest rate that holds a limit. */
#ifndef WB_JUDGE_RATE_SEARCH_H
#define WB_JUDGE_RATE_SEARCH_H

#include "judge/limit.h"

enum { WB_SEARCH_PICKS = 2 };

typedef struct wb_rate_search {
    bool may_add_rates;
    bool may_overload;    /* add rates above saturation */
    bool may_add_rounds;  /* to a rate that is undecided */
    bool may_add_samples; /* more rounds for a rate that has too few samples */
    size_t rounds_left;   /* that there is time for */
} wb_rate_search;

/* Picks the rates that get a round each, old or new, and returns how many; 0 ends the search. It
 * works on both ends of the interval at once, so that their rounds are interleaved. A rate that it
 * adds gets its planned rounds, even if time runs out. */
size_t wb_rate_search_next(const wb_rates *rates, wb_rate_search search,
                           double picks_hz[WB_SEARCH_PICKS]);

/* `hz` to three digits, and at least 1. `to_whole` is floor(), ceil() or round(). */
double wb_rate_rounded(double hz, double (*to_whole)(double));

#endif
