/* Which rates of a curve hold a latency limit, and what that says of the highest such rate. */
#ifndef WB_JUDGE_LIMIT_H
#define WB_JUDGE_LIMIT_H

#include "base/error.h"

#include <stdbool.h>

typedef struct wb_limit {
    double percent; /* as 99.9 */
    int64_t under_ns;
} wb_limit;

/* What was measured at one rate. `ns` is the limit's percentile, and 0 where there is none. */
typedef struct wb_rate {
    double hz;
    bool closed; /* invalid or failed: it has no figures, and takes no more rounds */
    uint64_t samples;
    uint64_t lost;
    double ns;
    double floor_ns;
    double min_ns;
    bool shortfall;
    bool floor_shortfall;
    bool starved; /* its CPUs were throttled or taken by other work */
    size_t planned_rounds;

    /* wb_rate_count_round() keeps these. */
    size_t rounds;
    size_t missed_rounds;     /* over the limit, or overloaded */
    size_t own_missed_rounds; /* missed, though the floor of that round did not */
    size_t overloaded_rounds; /* a queue grew all through them */
} wb_rate;

typedef struct wb_rate_round {
    double ns;
    double floor_ns;
    double p50_ns;
    uint64_t sent;
    double elapsed_ns;
} wb_rate_round;

/* Call for each round, once the rest of `rate` is filled in. */
void wb_rate_count_round(wb_rate *rate, wb_limit limit, wb_rate_round round);

/* Whether `count` of `rounds` is more than chance would give, however often one looks. */
bool wb_rounds_agree(size_t count, size_t rounds);

typedef enum wb_rate_state {
    WB_RATE_HOLDS,
    WB_RATE_MISSES,      /* the rounds agree that it does, and not because of the host */
    WB_RATE_BREAKS,      /* its samples break the limit, in too few rounds to be sure of it */
    WB_RATE_HOST,        /* they break it, but so do the floor's, or the CPUs were starved */
    WB_RATE_UNDECIDED,   /* they are under the limit, but the rounds do not settle it */
    WB_RATE_FEW_SAMPLES, /* they are under the limit, and too few for the percentile */
    WB_RATE_NO_FIGURE
} wb_rate_state;

wb_rate_state wb_rate_judge(const wb_rate *rate, wb_limit limit);

typedef struct wb_rates {
    wb_limit limit;
    const wb_rate *items; /* from the lowest rate up */
    size_t count;
    double saturation_hz;
    double ceiling_hz; /* the most that any round at saturation delivered; 0 when unknown */
} wb_rates;

/* Each is NULL when there is none. A low rate can miss a limit that a higher one holds, so the
 * upper end is the lowest rate that is known to miss it above every rate that may hold it. */
const wb_rate *wb_rates_highest_held(const wb_rates *rates);
const wb_rate *wb_rates_highest_possible(const wb_rates *rates);
const wb_rate *wb_rates_upper_end(const wb_rates *rates);

typedef enum wb_limit_verdict {
    WB_LIMIT_HELD,
    WB_LIMIT_MISSED,
    WB_LIMIT_INCONCLUSIVE
} wb_limit_verdict;

#define WB_LIMIT_VERDICT_NAMES "held|missed|inconclusive"

typedef struct wb_limit_answer {
    wb_limit_verdict verdict;
    double low_hz; /* the highest rate that holds the limit lies from here to there; 0 if unknown */
    double high_hz;
    bool host_limited;
    uint64_t samples_needed; /* 0 unless too few samples are why it is inconclusive */
    wb_error reason;         /* "" when the limit is held and the host does not bound the answer */
} wb_limit_answer;

wb_limit_answer wb_rates_answer(const wb_rates *rates);

#endif
