#include "judge/limit.h"

#include "base/units.h"
#include "model/spec.h"
#include "stats/histogram.h"
#include "stats/sequential.h"

/* 5% on each side, which takes six rounds that all agree. */
#define RISK 0.1
/* Under this share of the limit, any number of rounds that all hold it will do. */
#define WIDE_MARGIN 0.5
/* A queue of this share of a round is overload. A busy host alone causes smaller ones. */
#define FAR_OVER_FLOOR 10
#define BACKLOG 0.04
/* Up to this share of saturation, a miss is not due to queueing. */
#define LIGHT_LOAD 0.5

static bool is_over(double ns, wb_limit limit)
{
    /* A histogram records nothing higher. */
    return ns >= (double)WB_MIN(limit.under_ns, WB_HISTOGRAM_HIGHEST);
}

void wb_rate_count_round(wb_rate *rate, wb_limit limit, wb_rate_round round)
{
    /* A queue that grows steadily ends at twice its median. A stall near the end does not. */
    const double scheduled_ns = (double)round.sent * 1e9 / rate->hz;
    const double queue_ns =
        WB_MIN(round.elapsed_ns - scheduled_ns - rate->min_ns, 2 * (round.p50_ns - rate->min_ns));
    const bool overloaded = rate->shortfall && queue_ns > BACKLOG * scheduled_ns;
    const bool missed = overloaded || is_over(round.ns, limit);
    const bool floor_missed =
        is_over(round.floor_ns, limit) || (overloaded && rate->floor_shortfall);
    rate->rounds++;
    rate->overloaded_rounds += overloaded;
    rate->missed_rounds += missed;
    rate->own_missed_rounds += missed && !floor_missed;
}

bool wb_rounds_agree(size_t count, size_t rounds)
{
    double votes[WB_MAX_ROUNDS];
    const size_t against = rounds - count;
    rounds = WB_MIN(rounds, WB_MAX_ROUNDS);
    for (size_t at = 0; at < rounds; at++) {
        votes[at] = at >= against;
    }
    return wb_estimate_median_so_far(votes, rounds, RISK).low > 0;
}

static bool is_overloaded(const wb_rate *rate)
{
    return 2 * rate->overloaded_rounds > rate->rounds;
}

static wb_rate_state judge_broken(const wb_rate *rate, wb_limit limit)
{
    /* The floor had no more CPU than the transport, and shows what the lack of it costs. */
    if (rate->starved && !(rate->floor_ns > 0 && rate->ns > FAR_OVER_FLOOR * rate->floor_ns)) {
        return WB_RATE_HOST;
    }
    if (wb_rounds_agree(rate->own_missed_rounds, rate->rounds)) {
        return WB_RATE_MISSES;
    }
    const bool floor_missed =
        is_over(rate->floor_ns, limit) || (is_overloaded(rate) && rate->floor_shortfall);
    return floor_missed ? WB_RATE_HOST : WB_RATE_BREAKS;
}

wb_rate_state wb_rate_judge(const wb_rate *rate, wb_limit limit)
{
    if (rate->closed || rate->ns <= 0) {
        /* A lost message is later than any limit, but a stray loss says nothing of the rate. */
        const double lost_percent =
            100 * (double)rate->lost / (double)WB_MAX(rate->samples + rate->lost, 1);
        return lost_percent > WB_MIN(100 - limit.percent, 1) && !rate->starved ? WB_RATE_MISSES
                                                                               : WB_RATE_NO_FIGURE;
    }
    if (is_over(rate->ns, limit) || is_overloaded(rate)) {
        return judge_broken(rate, limit);
    }
    if (!wb_percentile_supported(rate->samples, limit.percent)) {
        return WB_RATE_FEW_SAMPLES;
    }
    const bool wide = rate->missed_rounds == 0 && rate->ns <= WIDE_MARGIN * (double)limit.under_ns;
    const bool agreed = wb_rounds_agree(rate->rounds - rate->missed_rounds, rate->rounds);
    return !rate->shortfall && (wide || agreed) ? WB_RATE_HOLDS : WB_RATE_UNDECIDED;
}

static const wb_rate *highest_in(const wb_rates *rates, wb_rate_state state)
{
    for (size_t at = rates->count; at > 0; at--) {
        if (wb_rate_judge(&rates->items[at - 1], rates->limit) == state) {
            return &rates->items[at - 1];
        }
    }
    return NULL;
}

const wb_rate *wb_rates_highest_held(const wb_rates *rates)
{
    return highest_in(rates, WB_RATE_HOLDS);
}

const wb_rate *wb_rates_highest_possible(const wb_rates *rates)
{
    for (size_t at = rates->count; at > 0; at--) {
        const wb_rate *rate = &rates->items[at - 1];
        if (rate->missed_rounds < rate->rounds &&
            !wb_rounds_agree(rate->missed_rounds, rate->rounds)) {
            return rate;
        }
    }
    return NULL;
}

static size_t index_above(const wb_rates *rates, const wb_rate *rate)
{
    return rate != NULL ? (size_t)(rate - rates->items) + 1 : 0;
}

const wb_rate *wb_rates_upper_end(const wb_rates *rates)
{
    for (size_t at = index_above(rates, wb_rates_highest_possible(rates)); at < rates->count;
         at++) {
        const wb_rate *rate = &rates->items[at];
        /* Overload is past saturation, whatever the floor does. */
        if (wb_rate_judge(rate, rates->limit) == WB_RATE_MISSES ||
            (!rate->starved && wb_rounds_agree(rate->overloaded_rounds, rate->rounds))) {
            return rate;
        }
    }
    return NULL;
}

static double upper_hz(const wb_rates *rates)
{
    const wb_rate *end = wb_rates_upper_end(rates);
    const wb_rate *possible = wb_rates_highest_possible(rates);
    if (end != NULL) {
        return end->hz;
    }
    return possible == NULL || possible->hz < rates->ceiling_hz ? rates->ceiling_hz : 0;
}

static wb_label name_hz(const wb_rate *rate)
{
    return wb_format_count((uint64_t)(rate->hz + 0.5));
}

static void blame_host(wb_limit_answer *answer, const wb_rate *rate)
{
    answer->host_limited = true;
    wb_error_set(&answer->reason, "the host %s the cause: at %s Hz %s",
                 rate->starved ? "may be" : "is", name_hz(rate).text,
                 rate->starved ? "the CPUs were throttled or busy with other work"
                               : "the floor misses the limit too");
}

static void explain_held(const wb_rates *rates, const wb_rate *held, wb_limit_answer *answer)
{
    for (size_t at = index_above(rates, held); at < rates->count; at++) {
        const wb_rate_state state = wb_rate_judge(&rates->items[at], rates->limit);
        if (state == WB_RATE_HOST) {
            blame_host(answer, &rates->items[at]);
        }
        if (state == WB_RATE_HOST || state == WB_RATE_MISSES) {
            return;
        }
    }
}

/* Either every rate breaks the limit, or a light load does so round after round. The second does
 * not wait for the lowest rates, which have few samples and wake an idle CPU for each. */
static bool is_missed(const wb_rates *rates)
{
    size_t broken = 0;
    bool lightly_loaded = false;
    for (size_t at = 0; at < rates->count; at++) {
        const wb_rate *rate = &rates->items[at];
        const wb_rate_state state = wb_rate_judge(rate, rates->limit);
        if (state == WB_RATE_HOLDS || state == WB_RATE_UNDECIDED) {
            return false;
        }
        broken += state == WB_RATE_MISSES || state == WB_RATE_BREAKS;
        lightly_loaded |= rate->hz <= LIGHT_LOAD * rates->saturation_hz &&
                          (state == WB_RATE_MISSES ||
                           (state == WB_RATE_BREAKS && rate->own_missed_rounds == rate->rounds));
    }
    return lightly_loaded || (broken > 0 && broken == rates->count);
}

static void explain_inconclusive(const wb_rates *rates, wb_limit_answer *answer)
{
    const wb_rate *undecided = highest_in(rates, WB_RATE_UNDECIDED);
    const wb_rate *few = highest_in(rates, WB_RATE_FEW_SAMPLES);
    const wb_rate *host = NULL;
    for (size_t at = 0; host == NULL && at < rates->count; at++) {
        const wb_rate *rate = &rates->items[at];
        host = wb_rate_judge(rate, rates->limit) == WB_RATE_HOST ? rate : NULL;
    }
    if (host != NULL && (!is_overloaded(host) || (undecided == NULL && few == NULL))) {
        blame_host(answer, host);
    } else if (undecided != NULL && undecided->shortfall) {
        wb_error_set(
            &answer->reason,
            "at %s Hz it fell a little short of the rate; a longer --duration may settle it",
            name_hz(undecided).text);
    } else if (undecided != NULL) {
        wb_error_set(&answer->reason,
                     "at %s Hz the limit held in %zu of %zu rounds, which could be chance; more "
                     "--rounds may settle it",
                     name_hz(undecided).text, undecided->rounds - undecided->missed_rounds,
                     undecided->rounds);
    } else if (few != NULL) {
        answer->samples_needed = wb_percentile_samples_needed(rates->limit.percent);
        wb_error_set(
            &answer->reason, "p%g needs %s samples, and %s Hz gave %s; --count %llu would take %s",
            rates->limit.percent, wb_format_count(answer->samples_needed).text, name_hz(few).text,
            wb_format_count(few->samples).text, (unsigned long long)answer->samples_needed,
            wb_format_ns((double)answer->samples_needed * 1e9 / few->hz).text);
    } else {
        wb_error_set(&answer->reason, "some rates gave no latency to test the limit on");
    }
}

wb_limit_answer wb_rates_answer(const wb_rates *rates)
{
    const bool missed = is_missed(rates);
    wb_limit_answer answer = {.high_hz = upper_hz(rates)};
    const wb_rate *held = wb_rates_highest_held(rates);
    if (held != NULL) {
        answer.verdict = WB_LIMIT_HELD;
        answer.low_hz = held->hz;
        explain_held(rates, held, &answer);
    } else if (missed) {
        answer.verdict = WB_LIMIT_MISSED;
        wb_error_set(&answer.reason, "no rate was delivered with p%g under %s",
                     rates->limit.percent, wb_format_ns((double)rates->limit.under_ns).text);
    } else {
        answer.verdict = WB_LIMIT_INCONCLUSIVE;
        explain_inconclusive(rates, &answer);
    }
    return answer;
}
