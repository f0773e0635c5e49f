#include "judge/rate_search.h"

#include "model/spec.h"
#include "stats/histogram.h"

#include <math.h>

/* Two rates within this factor need none between them. */
#define CLOSE_ENOUGH 1.12
#define STEP_UP 1.1

/* Enough for the others to outvote three. */
enum { MOST_ROUNDS = 18 };

double wb_rate_rounded(double hz, double (*to_whole)(double))
{
    const double unit = fmax(pow(10, floor(log10(hz)) - 2), 1);
    return fmax(to_whole(hz / unit) * unit, 1);
}

/* Whether the rounds can come to agree, if all that are still to come side with `count`. */
static bool can_agree(const wb_rate *rate, size_t count, wb_rate_search search)
{
    const size_t most = wb_clamp(2 * rate->planned_rounds, MOST_ROUNDS, WB_MAX_ROUNDS);
    const size_t more = WB_MIN(most - WB_MIN(rate->rounds, most), search.rounds_left);
    return search.may_add_rounds && more > 0 && wb_rounds_agree(count + more, rate->rounds + more);
}

static bool can_get_samples(const wb_rate *rate, wb_limit limit, wb_rate_search search)
{
    const size_t most = WB_MIN(rate->rounds + search.rounds_left, WB_MAX_ROUNDS);
    return search.may_add_samples &&
           wb_percentile_supported(rate->samples * most / rate->rounds, limit.percent);
}

/* The highest rate above `held` that more rounds may show to hold the limit, or 0. One whose
 * samples break it for now comes second: a stall takes many rounds to outweigh. */
static double likely_to_hold(const wb_rates *rates, const wb_rate *held, wb_rate_search search)
{
    double second_hz = 0;
    for (size_t at = rates->count; at > 0 && &rates->items[at - 1] != held; at--) {
        const wb_rate *rate = &rates->items[at - 1];
        const wb_rate_state state = wb_rate_judge(rate, rates->limit);
        if (rate->closed || state == WB_RATE_NO_FIGURE || 2 * rate->missed_rounds > rate->rounds) {
            continue;
        }
        /* More rounds seldom cure a shortfall, so a lower rate is the better try. */
        if (rate->shortfall && held != NULL && search.may_add_rates) {
            continue;
        }
        if (!wb_percentile_supported(rate->samples, rates->limit.percent)) {
            if (state == WB_RATE_FEW_SAMPLES && can_get_samples(rate, rates->limit, search)) {
                return rate->hz;
            }
        } else if (can_agree(rate, rate->rounds - rate->missed_rounds, search)) {
            if (state == WB_RATE_UNDECIDED) {
                return rate->hz;
            }
            second_hz = fmax(second_hz, rate->hz);
        }
    }
    return second_hz;
}

/* The rate that would lower the upper end if more rounds showed it to miss the limit, or 0. */
static double likely_to_miss(const wb_rates *rates, wb_rate_search search)
{
    const wb_rate *possible = wb_rates_highest_possible(rates);
    const wb_rate *end = wb_rates_upper_end(rates);
    for (const wb_rate *rate = possible != NULL ? possible : rates->items;
         rate < rates->items + rates->count && rate != end; rate++) {
        const size_t missed = WB_MAX(rate->own_missed_rounds, rate->overloaded_rounds);
        if (!rate->starved && 2 * missed > rate->rounds && can_agree(rate, missed, search)) {
            return rate->hz;
        }
    }
    return 0;
}

/* A new rate, `share` of the way from `below` to the next one up, or 0. */
static double new_rate_above(const wb_rates *rates, const wb_rate *below, double share,
                             wb_rate_search search)
{
    if (below == NULL || !search.may_add_rates || search.rounds_left < below->planned_rounds) {
        return 0;
    }
    const bool top = below == &rates->items[rates->count - 1];
    const double next_hz = top ? below->hz * pow(STEP_UP, 3) : below[1].hz;
    const double hz = wb_rate_rounded(below->hz * pow(next_hz / below->hz, share), round);
    const bool room = next_hz > CLOSE_ENOUGH * below->hz && below->hz < hz && hz < next_hz;
    return room && (!top || search.may_overload) ? hz : 0;
}

static double pick_for_lower_end(const wb_rates *rates, wb_rate_search search)
{
    const wb_rate *held = wb_rates_highest_held(rates);
    const double hz = likely_to_hold(rates, held, search);
    const bool split_in_three = held == wb_rates_highest_possible(rates);
    return hz > 0 ? hz : new_rate_above(rates, held, split_in_three ? 1. / 3 : 1. / 2, search);
}

static double pick_for_upper_end(const wb_rates *rates, wb_rate_search search)
{
    const wb_rate *possible = wb_rates_highest_possible(rates);
    const double hz = likely_to_miss(rates, search);
    const bool split_in_three = possible == wb_rates_highest_held(rates);
    return hz > 0 ? hz : new_rate_above(rates, possible, split_in_three ? 2. / 3 : 1. / 3, search);
}

static size_t add_pick(double picks_hz[WB_SEARCH_PICKS], size_t count, double hz)
{
    if (hz > 0 && count < WB_SEARCH_PICKS && (count == 0 || picks_hz[0] != hz)) {
        picks_hz[count++] = hz;
    }
    return count;
}

/* Rounds that follow each other can all fall into one slow or fast phase of the host, so a new rate
 * takes turns with another. */
static size_t finish_new_rates(const wb_rates *rates, wb_rate_search search,
                               double picks_hz[WB_SEARCH_PICKS])
{
    size_t count = 0;
    size_t owed = 0;
    for (size_t at = 0; at < rates->count; at++) {
        const wb_rate *rate = &rates->items[at];
        if (!rate->closed && rate->rounds < rate->planned_rounds) {
            count = add_pick(picks_hz, count, rate->hz);
            owed += rate->planned_rounds - rate->rounds;
        }
    }
    if (count == 1 && search.may_add_rounds && search.rounds_left >= 2 * owed) {
        const wb_rate *held = wb_rates_highest_held(rates);
        count = add_pick(picks_hz, count, likely_to_hold(rates, held, search));
        count = add_pick(picks_hz, count, held != NULL ? held->hz : 0);
    }
    return count;
}

static size_t narrow(const wb_rates *rates, wb_rate_search search, double picks_hz[WB_SEARCH_PICKS])
{
    const wb_rate *held = wb_rates_highest_held(rates);
    const wb_rate *end = wb_rates_upper_end(rates);
    if (held != NULL && end != NULL && end->hz <= CLOSE_ENOUGH * held->hz) {
        return 0;
    }
    const size_t count = add_pick(picks_hz, 0, pick_for_lower_end(rates, search));
    search.rounds_left -= WB_MIN(search.rounds_left, count * rates->items[0].planned_rounds);
    return add_pick(picks_hz, count, pick_for_upper_end(rates, search));
}

/* Ends that the search added were measured over a short time. What time is left tests them. */
static size_t confirm(const wb_rates *rates, wb_rate_search search,
                      double picks_hz[WB_SEARCH_PICKS])
{
    const wb_rate *ends[] = {wb_rates_highest_held(rates), wb_rates_upper_end(rates)};
    size_t count = 0;
    for (size_t at = 0; ends[0] != NULL && at < WB_SEARCH_PICKS; at++) {
        if (search.may_add_rates && search.may_add_rounds && count < search.rounds_left &&
            ends[at] != NULL && !ends[at]->closed && ends[at]->rounds < MOST_ROUNDS) {
            count = add_pick(picks_hz, count, ends[at]->hz);
        }
    }
    return count;
}

size_t wb_rate_search_next(const wb_rates *rates, wb_rate_search search,
                           double picks_hz[WB_SEARCH_PICKS])
{
    size_t count = finish_new_rates(rates, search, picks_hz);
    count = count > 0 ? count : narrow(rates, search, picks_hz);
    return count > 0 ? count : confirm(rates, search, picks_hz);
}
