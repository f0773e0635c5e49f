#include "cli/bisect_search.h"

#include "judge/bisection.h"
#include "judge/verdict.h"

#include <string.h>

enum { ATTEMPTS = 2 };

/* The last two that were judged are kept, since the confirmation most likely needs them. */
enum { GOOD_END, LAST_GOOD, LAST_BAD, SPARE, BUILDS };

typedef struct search {
    const wb_recipe *recipe;
    wb_ab_request ab;
    double risk_percent; /* of the whole search */
    size_t comparisons;
    wb_suspects *suspects;
    wb_change change;
    wb_build builds[BUILDS];
    wb_bisection *found;
} search;

/* One that is not at hand is built into `slot`. */
static wb_status get_build(search *self, const char *commit, int slot, const wb_build **build,
                           wb_error *error)
{
    for (*build = self->builds; *build < self->builds + BUILDS; ++*build) {
        if ((*build)->commit != NULL && strcmp((*build)->commit, commit) == 0) {
            return WB_OK;
        }
    }
    wb_build *fresh = &self->builds[slot];
    wb_build_remove(fresh);
    fresh->commit = commit;
    fresh->side.name = wb_git_describe(&self->recipe->repository, commit);
    *build = fresh;
    const wb_status status = wb_build_make(self->recipe, fresh, error);
    fresh->commit = status == WB_OK ? commit : NULL;
    return status;
}

static void record(search *self, wb_bisect_step step)
{
    wb_pool *pool = wb_cli_pool();
    *WB_APPEND(pool, self->found->steps, self->found->step_count) = step;
    const bool has_ratio = step.ratio.value > 0 && step.standing != WB_SKIPPED;
    wb_cli_say(
        "%.12s against %.12s: %s, %s", step.commit, step.against,
        wb_format_choice(WB_STANDING_NAMES, step.standing).text,
        has_ratio && (self->change.has_figure || step.reason[0] == '\0')
            ? wb_pool_text(pool, "ratio %.3f in %zu pairs", step.ratio.value, (size_t)step.pairs)
            : step.reason);
}

static wb_status measure(search *self, const wb_build *before, const wb_build *after,
                         wb_bisect_step *step, wb_comparison **verdicts, wb_error *error)
{
    self->ab.sides[WB_OLD] = before->side;
    self->ab.sides[WB_NEW] = after->side;
    self->ab.how.risk_percent =
        self->risk_percent * wb_bisect_risk_share(self->suspects->count, self->comparisons++);
    *step = (wb_bisect_step){.commit = after->commit,
                             .against = before->commit,
                             .threshold_percent = self->ab.how.threshold_percent,
                             .risk_percent = self->ab.how.risk_percent};
    return wb_cli_ab_measure(&self->ab, verdicts, error);
}

static wb_status compare_ends(search *self, wb_bisect_step *step, wb_error *error)
{
    const wb_build *good;
    const wb_build *bad;
    wb_status status = get_build(self, self->found->good, GOOD_END, &good, error);
    if (status == WB_OK) {
        status = get_build(self, self->found->bad, LAST_BAD, &bad, error);
    }
    if (status != WB_OK) {
        wb_build_show_failure(&self->builds[GOOD_END]);
        wb_build_show_failure(&self->builds[LAST_BAD]);
        return status;
    }
    wb_bisect_halve(&self->ab.how.threshold_percent, &self->ab.how.gate);
    step->standing = WB_UNDECIDED;
    for (int attempt = 0; attempt < ATTEMPTS && step->standing == WB_UNDECIDED; attempt++) {
        wb_comparison *verdicts;
        WB_TRY(measure(self, good, bad, step, &verdicts, error));
        if (verdicts->verdict == WB_REGRESSED) {
            self->change = wb_bisect_choose(verdicts);
            step->threshold_percent = self->change.ends_percent;
        }
        wb_bisect_read(&self->change, verdicts, step);
        record(self, *step);
    }
    return WB_OK;
}

/* From now on only the changed figure of the changed point is measured. */
static void follow_change(search *self, double threshold_percent)
{
    self->ab.may_be_same = true;
    if (self->change.has_figure) {
        self->ab.only = self->change.id;
        self->ab.how.threshold_percent = threshold_percent;
        self->ab.how.gate = (wb_metric_gate){0};
        self->ab.how.gate.named[self->change.metric] = true;
    }
}

static wb_status build_and_measure(search *self, const char *against, const char *commit,
                                   wb_bisect_step *step, wb_error *error)
{
    const wb_build *before;
    const wb_build *after;
    WB_TRY(get_build(self, commit, SPARE, &after, error));
    WB_TRY(get_build(self, against, LAST_GOOD, &before, error));
    step->standing = WB_UNDECIDED;
    for (int attempt = 0; attempt < ATTEMPTS && step->standing == WB_UNDECIDED; attempt++) {
        wb_comparison *verdicts;
        WB_TRY(measure(self, before, after, step, &verdicts, error));
        wb_bisect_read(&self->change, verdicts, step);
        record(self, *step);
    }
    return WB_OK;
}

/* A commit that does not build or load is skipped. */
static wb_status compare(search *self, const char *against, const char *commit,
                         wb_bisect_step *step, wb_error *error)
{
    const wb_status status = build_and_measure(self, against, commit, step, error);
    if (status != WB_BAD_INPUT) {
        return status;
    }
    *step = (wb_bisect_step){.commit = commit,
                             .against = against,
                             .standing = WB_SKIPPED,
                             .reason = wb_pool_text(wb_cli_pool(), "%s", error->text)};
    record(self, *step);
    return WB_OK;
}

static wb_status narrow(search *self, wb_error *error)
{
    follow_change(self, wb_bisect_step_percent(&self->change));
    for (wb_suspect *next; (next = wb_suspects_next(self->suspects)) != NULL;) {
        wb_bisect_step step;
        WB_TRY(compare(self, self->found->good, next->commit, &step, error));
        wb_suspects_mark(self->suspects, next, step.standing);
        if (step.standing == WB_GOOD || step.standing == WB_BAD) {
            wb_build *kept = &self->builds[step.standing == WB_GOOD ? LAST_GOOD : LAST_BAD];
            wb_build_remove(kept);
            *kept = self->builds[SPARE];
            self->builds[SPARE] = (wb_build){0};
        }
    }
    return WB_OK;
}

/* A merge is to blame only if it is worse than each of its parents. */
static wb_status confirm(search *self, const wb_suspect *suspect, wb_bisect_step *step,
                         wb_error *error)
{
    follow_change(self, wb_bisect_confirm_percent(&self->change));
    *step = (wb_bisect_step){.standing = WB_SKIPPED};
    for (size_t at = suspect->parents.count; at-- > 0;) {
        WB_TRY(compare(self, suspect->parents.items[at], suspect->commit, step, error));
        if (step->standing != WB_BAD) {
            break;
        }
    }
    return WB_OK;
}

static const char *why_unconfirmed(const char *commit, wb_standing standing)
{
    return wb_pool_text(
        wb_cli_pool(), "the search ended at %.12s, but %s", commit,
        standing == WB_GOOD ? "that is not clearly worse than its parent, so the change may have "
                              "come in small steps"
        : standing == WB_UNDECIDED ? "the comparison with its parent was twice inconclusive"
                                   : "it cannot be compared with its parent");
}

static wb_status run(search *self, wb_error *error)
{
    wb_bisection *found = self->found;
    const wb_texts all = wb_suspects_left(self->suspects);
    wb_bisect_step step;
    WB_TRY(compare_ends(self, &step, error));
    found->whole_ratio = step.ratio.value;
    if (step.standing != WB_BAD) {
        const bool same = step.standing == WB_GOOD;
        found->outcome = same ? WB_BISECT_NO_CHANGE : WB_BISECT_INCONCLUSIVE;
        found->reason = same ? "--bad is not worse than --good, even by half of the threshold"
                             : "the comparison of --bad with --good was twice inconclusive";
        return WB_OK;
    }
    found->id = self->change.id;
    found->metric = self->change.has_figure ? wb_pool_text(wb_cli_pool(), "%s",
                                                           wb_metric_name(self->change.metric).text)
                                            : "";
    wb_cli_say("searching %zu commits for the change in %s", all.count, found->id);
    WB_TRY(narrow(self, error));
    found->outcome = WB_BISECT_RANGE;
    found->candidates = wb_suspects_left(self->suspects);
    if (found->candidates.count > 1) {
        found->reason = "the commits before the last were skipped or inconclusive";
        return WB_OK;
    }
    const wb_suspect *suspect = wb_suspects_earliest_bad(self->suspects);
    WB_TRY(confirm(self, suspect, &step, error));
    if (step.standing == WB_BAD) {
        found->outcome = WB_BISECT_FOUND;
        found->first_bad = suspect->commit;
        found->ratio = step.ratio.value;
    } else {
        /* Some earlier step may have misled the search, so none of them is relied on. */
        found->candidates = all;
        found->reason = why_unconfirmed(suspect->commit, step.standing);
    }
    return WB_OK;
}

wb_status wb_cli_bisect_search(const wb_recipe *recipe, const wb_ab_request *asked,
                               wb_suspects *suspects, wb_bisection *found, wb_error *error)
{
    search self = {.recipe = recipe,
                   .ab = *asked,
                   .risk_percent = 100 * wb_risk_per_point(asked->how.risk_percent, 1),
                   .suspects = suspects,
                   .found = found};
    found->reason = found->id = found->metric = "";
    const wb_status status = run(&self, error);
    for (int slot = 0; slot < BUILDS; slot++) {
        wb_build_remove(&self.builds[slot]);
    }
    return status;
}
