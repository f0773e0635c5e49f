/* What noise can have done to the ratio of one point's figures in two separate runs.
 * docs/baselines.md explains the rule. */
#ifndef WB_STATS_RUN_NOISE_H
#define WB_STATS_RUN_NOISE_H

#include "stats/scatter.h"

/* One point in one run. A time that is unknown is 0. */
typedef struct wb_run_figures {
    double ns;
    double low_ns; /* its stored interval, which stands in for missing rounds */
    double high_ns;
    double floor_ns;
    wb_scatter rounds;     /* of the logarithms of their times */
    wb_scatter over_floor; /* the same, with each time divided by its floor's */
} wb_run_figures;

/* What all points of the two runs show together. */
typedef struct wb_host_noise {
    double floor_ratio; /* the median of new floor over old floor */
    double variance;    /* the typical one of `rounds` */
} wb_host_noise;

/* Factors of at least 1, and infinite when the rounds cannot tell. */
typedef struct wb_noise_bounds {
    double host_slower; /* these two could explain a worse figure */
    double scatter_up;
    double host_faster; /* and these could hide one */
    double scatter_down;
    size_t rounds_needed; /* on each side to clear `limit`; 0 when no number would */
} wb_noise_bounds;

/* Noise exceeds the bounds, in a given direction, with the chance `risk`. `limit` is the ratio that
 * the caller judges by, as 1.1. */
wb_noise_bounds wb_noise_between(const wb_run_figures *was, const wb_run_figures *is,
                                 wb_host_noise host, double risk, double limit);

#endif
