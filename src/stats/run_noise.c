#include "stats/run_noise.h"

#include "base/numbers.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOST_ROUNDS_ADVISED = 1000 };

/* The part of a point's time that its floor does not account for. */
static double share_above_floor(const wb_run_figures *run)
{
    return fmax(0, 1 - run->floor_ns / run->ns);
}

/* A whole run can sit in one state of the host, and then its rounds agree and show nothing. The
 * floor shows what that did to its part of the time. The rest may be off by as much as this host
 * moves a typical round. The smaller share counts, since a regression adds to the other. */
static double whole_run_margin(const wb_run_figures *was, const wb_run_figures *is,
                               wb_host_noise host, double risk)
{
    const double share = fmin(share_above_floor(was), share_above_floor(is));
    return wb_student_quantile(risk, SIZE_MAX) * share * sqrt(2 * host.variance);
}

/* Where the rounds rise and fall with their floors, that much is the host's movement, which is
 * counted already. */
static bool follow_their_floors(const wb_run_figures *was, const wb_run_figures *is)
{
    return was->floor_ns > 0 && is->floor_ns > 0 &&
           was->over_floor.variance + is->over_floor.variance <
               (was->rounds.variance + is->rounds.variance) / 4;
}

typedef struct run_error {
    wb_scatter scatter;
    double offset; /* of the figure from the mean of its rounds */
    double below;  /* without rounds: from the figure to the ends of its interval */
    double above;
} run_error;

static run_error error_of(const wb_run_figures *run, bool over_floor)
{
    if (run->rounds.count == 0) {
        return (run_error){.scatter = {.count = 1},
                           .below = run->low_ns > 0 ? fmax(0, log(run->ns / run->low_ns)) : 0,
                           .above = run->high_ns > 0 ? fmax(0, log(run->high_ns / run->ns)) : 0};
    }
    const wb_scatter scatter = over_floor ? run->over_floor : run->rounds;
    const double figure = log(run->ns) - (over_floor ? log(run->floor_ns) : 0);
    return (run_error){.scatter = scatter, .offset = figure - scatter.mean};
}

wb_noise_bounds wb_noise_between(const wb_run_figures *was, const wb_run_figures *is,
                                 wb_host_noise host, double risk, double limit)
{
    /* A floor does not always move with its point (a ring and a memcpy feel different things), so
     * floors only widen the range, each way by the larger of the point's own and the typical move.
     */
    const double own = was->floor_ns > 0 && is->floor_ns > 0 ? is->floor_ns / was->floor_ns : 1;
    wb_noise_bounds bounds = {.host_slower = fmax(1, fmax(own, host.floor_ratio)),
                              .host_faster = 1 / fmin(1, fmin(own, host.floor_ratio))};

    const bool over_floor = follow_their_floors(was, is);
    const run_error old = error_of(was, over_floor);
    const run_error new = error_of(is, over_floor);
    const double of_rounds = wb_scatter_margin(old.scatter, new.scatter, risk);
    const double of_run = whole_run_margin(was, is, host, risk);
    const double up = hypot(of_run, hypot(new.below, old.above));
    const double down = hypot(of_run, hypot(new.above, old.below));
    /* The margin is around the means, and the bounds must hold it as well as the figures. */
    const double offset = new.offset - old.offset;
    bounds.scatter_up = exp(hypot(of_rounds, up) + fmax(0, offset));
    bounds.scatter_down = exp(hypot(of_rounds, down) + fmax(0, -offset));

    const double excess = log(is->ns / was->ns / limit);
    const double room = excess > 0 ? excess - log(bounds.host_slower) - fmax(0, offset)
                                   : -excess - log(bounds.host_faster) - fmax(0, -offset);
    const double fixed = excess > 0 ? up : down;
    if (room > fixed) {
        bounds.rounds_needed = wb_scatter_count_needed(
            old.scatter, new.scatter, risk, sqrt(room * room - fixed * fixed), MOST_ROUNDS_ADVISED);
    }
    return bounds;
}
