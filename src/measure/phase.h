/* The initiator's loops. Each runs one phase of a round, the warm-up or the timed part, and leaves
 * its counts in the link's tally. Loss is not a failure: the counts show it. */
#ifndef WB_MEASURE_PHASE_H
#define WB_MEASURE_PHASE_H

#include "measure/arrivals.h"
#include "measure/marks.h"

#include <signal.h>

#define WB_ANY_LOSS UINT64_MAX

/* When the closed loop and the pacer give up. */
typedef struct wb_policy {
    int64_t timeout_ns;   /* for an echo. One that comes later is still a sample */
    uint64_t most_losses; /* the closed loop ends with so many unanswered; or WB_ANY_LOSS */
    int64_t end_ns;       /* nothing is sent from this time on */
    const volatile sig_atomic_t *stop; /* nor once this is set; may be NULL */
} wb_policy;

typedef struct wb_phase {
    uint64_t first;      /* sequence number */
    uint64_t least;      /* messages that it sends however long they take */
    uint64_t most;       /* after these it ends, however soon */
    int64_t duration_ns; /* otherwise it ends after this */
    uint64_t window;     /* messages in flight; UINT64_MAX for any number */
    wb_policy policy;
    wb_arrivals *echoes; /* the caller's, for the loops that take echoes */
} wb_phase;

/* A phase with that budget. One that goes by time sends at least `least`. Its policy is that of
 * `run`, where the first loss makes a point invalid and a second shows that it was no accident. */
static inline wb_phase wb_phase_of(wb_budget budget, uint64_t least)
{
    return (wb_phase){
        .least = budget.count > 0 ? budget.count : least,
        .most = budget.count > 0 ? budget.count : UINT64_MAX,
        .duration_ns = budget.duration_ns,
        .window = UINT64_MAX,
        .policy = {.timeout_ns = WB_ANSWER_NS, .most_losses = 2, .end_ns = INT64_MAX}};
}

/* The warm-up for that budget: a third as long, but from 1 to 3 ms. */
static inline wb_phase wb_phase_warm_up(wb_budget budget, uint64_t least)
{
    const int64_t third_ns = budget.count > 0 ? 3 * WB_MS : budget.duration_ns / 3;
    return wb_phase_of((wb_budget){.duration_ns = WB_MAX(WB_MIN(third_ns, 3 * WB_MS), WB_MS)},
                       least);
}

/* The further warm-up that the budget asks for. */
static inline wb_phase wb_phase_long_warm_up(wb_budget budget)
{
    return wb_phase_of((wb_budget){.duration_ns = budget.warmup_ns}, 1);
}

/* How many messages a phase has at that rate. */
static inline uint64_t wb_phase_scheduled(const wb_phase *phase, double rate_hz)
{
    const uint64_t due = (uint64_t)((double)phase->duration_ns * rate_hz / 1e9 + 0.5);
    return phase->most != UINT64_MAX ? phase->most : WB_MAX(due, 1);
}

/* When a paced phase's message of that number, from 0, is due on a timeline. */
static inline int64_t wb_phase_timeline_ns(uint64_t number, double period_ns)
{
    return (int64_t)((double)number * period_ns + 0.5);
}

/* In an unpaced loop: notes in the tally when the phase is half done. */
static WB_ALWAYS_INLINE void wb_phase_note_half(const wb_phase *phase, wb_tally *tally,
                                                int64_t elapsed_ns)
{
    if (tally->halves[0].count == 0 && 2 * tally->sent >= phase->least &&
        2 * elapsed_ns >= phase->duration_ns) {
        wb_tally_end_first_half(tally, elapsed_ns);
    }
}

static inline bool wb_phase_is_over(const wb_phase *phase, uint64_t sent, int64_t elapsed_ns)
{
    return sent >= phase->most || (elapsed_ns >= phase->duration_ns && sent >= phase->least);
}

static inline bool wb_phase_must_stop(const wb_phase *phase, int64_t now_ns)
{
    return now_ns >= phase->policy.end_ns || (phase->policy.stop != NULL && *phase->policy.stop);
}

/* Whether an echo came back damaged, and the policy is not to wait for a sound one. */
static inline bool wb_phase_has_damage(const wb_phase *phase, const wb_tally *tally)
{
    return tally->corrupt > 0 && phase->policy.most_losses != WB_ANY_LOSS;
}

/* Counts a message that came back, and says whether it is a sample. The time in an echo must be
 * within these bounds. */
bool wb_phase_take_echo(const wb_link *link, const wb_phase *phase, wb_message message,
                        int64_t earliest_ns, int64_t latest_ns);

/* One message in flight, each round trip a sample. A failure leaves the tally whole. */
wb_status wb_phase_ping(wb_link *link, const wb_phase *phase);

/* One way, as fast as the transport and the window allow, until the far end has counted them. */
wb_status wb_phase_stream(wb_link *link, const wb_phase *phase);

/* Open loop, at `rate_hz`. With `echoed`, each answer is a sample, counted from when its message
 * was due. Without, each message carries that time to the responder. */
wb_status wb_phase_paced(wb_link *link, const wb_phase *phase, double rate_hz, bool echoed);

/* Sets the tally's `received` to the responder's count, once all have arrived or none has for
 * WB_ANSWER_NS and what the network adds. */
wb_status wb_phase_settle(wb_link *link);

/* How long a sender whose window is full waits for a credit, before it asks for the count. */
static inline int64_t wb_phase_credit_timeout_ns(const wb_link *link, uint64_t window)
{
    return wb_link_timeout_ns(link, 50 * WB_MS, window / 4 + 1);
}

/* Passes over a message that came back during a stream. A credit raises `*credited`. */
void wb_phase_take_credit(const wb_link *link, wb_message message, uint64_t next,
                          uint64_t *credited);

#endif
