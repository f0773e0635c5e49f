#include "report/sentences.h"

#include "report/naming.h"
#include "report/topics.h"

#include <string.h>

enum { NAMED = 3, MOST_CLAUSES = 3, MOST_LETTERS = 170 };

static const char *name_of(const wb_entry *entry)
{
    return entry->series->name_on_its_link;
}

/* What its x is. */
static const char *axis_of(const wb_rivals *rivals)
{
    return rivals->group->kind == WB_GROUP_OF_SCENARIO ? "topic"
           : rivals->group->kind == WB_GROUP_OF_FANOUT ? "subscriber count"
                                                       : "size";
}

/* With its preposition: "at 32 B". */
static const char *place_of(wb_pool *pool, const wb_entry *entry)
{
    const wb_group_kind kind = entry->series->group->kind;
    return entry->x > 0 ? wb_pool_text(pool, "%s %s",
                                       kind == WB_GROUP_OF_SCENARIO ? "on"
                                       : kind == WB_GROUP_OF_FANOUT ? "with"
                                                                    : "at",
                                       wb_name_x(entry).text)
                        : "here";
}

static const char *capitalised(wb_pool *pool, const char *own_words)
{
    return wb_pool_text(pool, "%c%s", own_words[0] - 'a' + 'A', own_words + 1);
}

/* Whether some size or topic has no placing, because none of its figures could be ranked. */
static bool has_gaps(const wb_rivals *rivals)
{
    size_t places = 0;
    for (size_t at = 0; at < rivals->count; at++) {
        places += at == 0 || rivals->entries[at]->x != rivals->entries[at - 1]->x;
    }
    return places > rivals->placing_count;
}

static const char *name_span(wb_pool *pool, const wb_rivals *rivals, const wb_placing *first,
                             size_t count)
{
    if (count == 1) {
        return place_of(pool, first->best);
    }
    const bool topics = rivals->group->kind == WB_GROUP_OF_SCENARIO;
    const bool gaps = has_gaps(rivals);
    if (!gaps && count == rivals->placing_count) {
        return wb_pool_text(pool, "%s every %s", topics ? "on" : "at", axis_of(rivals));
    }
    if (!gaps && !topics) {
        return wb_pool_text(pool, "from %s to %s", wb_name_x(first->best).text,
                            wb_name_x(first[count - 1].best).text);
    }
    wb_texts places = {0};
    for (size_t at = 0; at < count; at++) {
        wb_texts_add(pool, &places, wb_name_x(first[at].best).text);
    }
    return wb_pool_text(pool, "%s %s", topics ? "on" : "at", wb_name_list(pool, &places, NAMED));
}

static const char *name_outcome(wb_pool *pool, const wb_placing *placing)
{
    const wb_texts names = wb_name_leaders(pool, placing);
    const char *leaders = wb_name_list(pool, &names, NAMED);
    switch (placing->outcome) {
    case WB_OUTCOME_ALONE:
        return wb_pool_text(pool, "%s is the only one ranked", leaders);
    case WB_OUTCOME_WON:
        return wb_pool_text(pool, "%s is the fastest", leaders);
    case WB_OUTCOME_TIE:
        return wb_pool_text(pool, "%s tie", leaders);
    case WB_OUTCOME_FEW_ROUNDS:
        return wb_pool_text(pool, "%s had too few rounds to be told apart", leaders);
    default:
        return wb_pool_text(pool, "%s had too little CPU time to be told apart", leaders);
    }
}

/* For when the lead changes too often to list. */
static const char *count_wins(wb_pool *pool, const wb_rivals *rivals)
{
    wb_map winners = {0};
    size_t open = 0;
    for (size_t at = 0; at < rivals->placing_count; at++) {
        const wb_placing *placing = &rivals->placings[at];
        open += placing->outcome > WB_OUTCOME_WON;
        if (placing->outcome == WB_OUTCOME_WON) {
            wb_map_use(pool, &winners, name_of(placing->best));
        }
    }
    if (winners.count == 0) {
        return wb_pool_text(pool, "no transport is clearly the fastest at any %s.",
                            axis_of(rivals));
    }
    wb_texts wins = {0};
    for (size_t at = 0; at < winners.count; at++) {
        const wb_map_item *winner = winners.items[at];
        wb_texts_addf(
            pool, &wins, "%s %sat %zu%s", winner->key, at == 0 ? "is the fastest " : "",
            winner->uses,
            at == 0 ? wb_pool_text(pool, " of %zu %ss", rivals->placing_count, axis_of(rivals))
                    : "");
    }
    return wb_pool_text(pool, "%s%s.", wb_name_list(pool, &wins, NAMED),
                        open > 0 ? wb_pool_text(pool, "; at %zu there is no clear winner", open)
                                 : "");
}

/* It starts in lower case, as the names of transports do. */
static const char *say_who_leads(wb_pool *pool, const wb_rivals *rivals)
{
    wb_texts clauses = {0};
    for (size_t start = 0, end = 0; start < rivals->placing_count; start = end) {
        const char *outcome = name_outcome(pool, &rivals->placings[start]);
        while (end < rivals->placing_count &&
               strcmp(name_outcome(pool, &rivals->placings[end]), outcome) == 0) {
            end++;
        }
        wb_texts_addf(pool, &clauses, "%s %s", outcome,
                      name_span(pool, rivals, &rivals->placings[start], end - start));
    }
    const char *sentence = wb_pool_text(pool, "%s.", wb_texts_join(pool, &clauses, "; "));
    return clauses.count > MOST_CLAUSES || (clauses.count > 1 && strlen(sentence) > MOST_LETTERS)
               ? count_wins(pool, rivals)
               : sentence;
}

/* Large messages are judged by their bytes. */
static const char *name_figure(wb_pool *pool, const wb_entry *entry)
{
    const double bytes = (double)entry->point->spec.payload_bytes;
    const char *error = wb_name_clock_error(pool, entry->point);
    return entry->cost.from_throughput && bytes >= 4 * WB_KIB
               ? wb_pool_text(pool, "%s/s", wb_format_bytes(bytes * 1e9 / entry->cost.ns).text)
               : wb_pool_text(pool, "%s%s%s", wb_name_cost(entry, entry->cost.ns).text,
                              error[0] != '\0' ? " " : "", error);
}

static const char *verb_of(const wb_entry *entry)
{
    return entry->cost.from_throughput ? "delivers" : "takes";
}

static const char *say_margin(wb_pool *pool, const wb_placing *placing)
{
    const wb_entry *best = placing->best;
    const wb_entry *next = placing->next;
    const char *figure = wb_pool_text(pool, "%s, %s %s %s", capitalised(pool, place_of(pool, best)),
                                      name_of(best), verb_of(best), name_figure(pool, best));
    return wb_pool_text(pool, "%s. Next is %s with %s: %s, %s.", figure, name_of(next),
                        name_figure(pool, next),
                        wb_name_slowdown(next->cost.ns / best->cost.ns).text,
                        placing->of_next == WB_WORSE     ? "beyond the noise"
                        : placing->of_next == WB_TIED    ? "within the noise"
                        : placing->of_next == WB_STARVED ? "but it lacked CPU time"
                                                         : "which may be noise");
}

/* A link that loses packets leaves the median alone and stretches the tail. */
static void add_margin(wb_block *answer, const wb_placing *placing)
{
    wb_pool *pool = answer->pool;
    const wb_latency *best = &placing->best->point->latency;
    const wb_latency *next = &placing->next->point->latency;
    const char *margin = say_margin(pool, placing);
    if (placing->best->point->spec.link[0] != '\0' && !placing->best->cost.from_throughput &&
        best->percentile_ns[WB_P99] > 0 && next->percentile_ns[WB_P99] > 0) {
        const bool supported =
            wb_latency_supports(best, WB_P99) && wb_latency_supports(next, WB_P99);
        margin = wb_pool_text(pool, "%s Those are medians; their p99 are %s and %s%s.", margin,
                              wb_name_time(best->percentile_ns[WB_P99]).text,
                              wb_name_time(next->percentile_ns[WB_P99]).text,
                              supported ? "" : ", from few samples");
    }
    wb_texts_add(pool, &answer->notes, margin);
}

/* The smallest size shows the cost of a message, and the largest that of its bytes. */
static void add_margins(wb_block *answer, const wb_rivals *rivals)
{
    const wb_placing *first = rivals->placings;
    const wb_placing *last = rivals->placings + rivals->placing_count - 1;
    while (first->next == NULL) {
        first++;
    }
    while (last->next == NULL) {
        last--;
    }
    add_margin(answer, first);
    if (last != first) {
        add_margin(answer, last);
    }
}

static const char *say_floor_and_tail(wb_pool *pool, const wb_entry *entry)
{
    const wb_latency *latency = &entry->point->latency;
    wb_texts facts = {0};
    if (!entry->cost.from_throughput && latency->percentile_ns[WB_P99] > 0 &&
        wb_latency_supports(latency, WB_P99)) {
        wb_texts_addf(pool, &facts, "its p99 is %s",
                      wb_name_time(latency->percentile_ns[WB_P99]).text);
    }
    if (wb_entry_floor_ratio(entry) > 0) {
        wb_texts_addf(pool, &facts, "it takes %s the time of its floor",
                      wb_name_ratio(wb_entry_floor_ratio(entry)).text);
    }
    return facts.count > 0 ? wb_pool_text(pool, "%s, %s.", capitalised(pool, place_of(pool, entry)),
                                          wb_texts_join(pool, &facts, ", and "))
                           : "";
}

static void answer_alone(wb_block *answer, const wb_entry *first, const wb_entry *last)
{
    wb_pool *pool = answer->pool;
    const bool one_series = first->series == last->series;
    answer->text = wb_pool_text(
        pool, "%s %s %s %s%s.", name_of(first), verb_of(first), name_figure(pool, first),
        place_of(pool, first),
        last == first
            ? ""
            : wb_pool_text(pool, ", and %s%s%s %s", one_series ? "" : name_of(last),
                           one_series ? "" : " ", name_figure(pool, last), place_of(pool, last)));
    wb_texts_add(pool, &answer->notes, say_floor_and_tail(pool, first));
}

/* Shared memory beats any socket, which does not help a reader whose ends are on two hosts. */
static void say_who_leads_over_ip(wb_block *answer, const wb_rivals *rivals)
{
    const wb_rivals over_ip = wb_rivals_over_ip(answer->pool, rivals);
    if (over_ip.compete && over_ip.count < rivals->count) {
        const char *sentence = say_who_leads(answer->pool, &over_ip);
        if (strcmp(sentence, say_who_leads(answer->pool, rivals)) != 0) {
            wb_texts_addf(answer->pool, &answer->notes, "Among those that use UDP or TCP: %s",
                          sentence);
        }
    }
}

static void note_warnings(wb_pool *pool, wb_map *kinds, const wb_entry *entry)
{
    for (size_t at = 0; entry != NULL && at < entry->point->warnings.count; at++) {
        const wb_warnings one = {.items = &entry->point->warnings.items[at], .count = 1};
        wb_map_use(pool, &wb_map_use(pool, kinds, wb_name_warning_kinds(pool, &one))->inner,
                   wb_pool_text(pool, "%s %s", entry->series->transport, place_of(pool, entry)));
    }
}

static void note_interruption(wb_pool *pool, wb_texts *places, const wb_entry *entry)
{
    if (entry != NULL && entry->point->interrupted) {
        wb_texts_addf(pool, places, "%s %s", entry->series->transport, place_of(pool, entry));
    }
}

/* Only of the figures that decide a placing. */
static void add_caveats(wb_block *answer, const wb_rivals *rivals)
{
    wb_pool *pool = answer->pool;
    wb_map kinds = {0};
    wb_map runs = {0};
    wb_texts interrupted = {0};
    bool waits_differ = false;
    for (size_t at = 0; at < rivals->placing_count; at++) {
        const wb_placing *placing = &rivals->placings[at];
        note_warnings(pool, &kinds, placing->best);
        note_warnings(pool, &kinds, placing->next);
        wb_map_use(pool, &runs, placing->best->run);
        note_interruption(pool, &interrupted, placing->best);
        note_interruption(pool, &interrupted, placing->next);
        if (placing->next != NULL) {
            wb_map_use(pool, &runs, placing->next->run);
            waits_differ |= wb_waits_differ(placing->best->point, placing->next->point);
        }
    }
    if (waits_differ) {
        wb_texts_add(pool, &answer->notes,
                     "The fastest two do not wait alike, and spinning buys time with CPU.");
    }
    if (runs.count > 1) {
        wb_texts_addf(pool, &answer->notes, "These figures are from different runs: %s.",
                      wb_map_abridge(pool, &runs, NAMED));
    } else {
        answer->lead = wb_name_both(pool, answer->lead, wb_map_join(pool, &runs, ""));
    }
    wb_texts phrases = {0};
    if (interrupted.count > 0) {
        wb_texts_addf(pool, &phrases, "interrupted (%s)", wb_name_list(pool, &interrupted, 1));
    }
    for (size_t at = 0; at < kinds.count; at++) {
        wb_texts_addf(pool, &phrases, "%s (%s)", kinds.items[at]->key,
                      wb_map_abridge(pool, &kinds.items[at]->inner, 1));
    }
    if (phrases.count > 0) {
        wb_texts_addf(pool, &answer->warnings, "These figures carry warnings: %s.",
                      wb_name_list(pool, &phrases, NAMED));
    }
}

/* One of these might have won. */
static void add_unranked(wb_block *answer, const wb_rivals *rivals)
{
    wb_pool *pool = answer->pool;
    wb_texts unranked = {0};
    for (size_t at = 0; at < rivals->count; at++) {
        const wb_entry *entry = rivals->entries[at];
        if (wb_point_went_wrong(entry->point) || (entry->ok && entry->point->lost > 0)) {
            wb_texts_addf(pool, &unranked, "%s %s (%s)", name_of(entry), place_of(pool, entry),
                          entry->ok ? "lost messages" : wb_point_status_name(entry->point).text);
        }
    }
    if (unranked.count > 0) {
        wb_texts_addf(pool, &answer->warnings, "Not ranked: %s.",
                      wb_name_list(pool, &unranked, NAMED));
    }
}

typedef struct deliveries {
    double due, missed, lost;
    size_t without_counts; /* points */
} deliveries;

static const char *say_deliveries(wb_pool *pool, const wb_rivals *rivals)
{
    wb_map by_series = {0};
    for (size_t at = 0; at < rivals->count; at++) {
        const wb_point *point = rivals->entries[at]->point;
        wb_map_item *item = wb_map_use(pool, &by_series, name_of(rivals->entries[at]));
        deliveries *sum = item->value =
            item->value != NULL ? item->value : wb_pool_alloc(pool, 1, sizeof *sum);
        sum->without_counts += !wb_has_deliveries(point);
        sum->due += (double)point->sent;
        sum->lost += (double)point->lost;
        sum->missed += (double)WB_MAX(point->missed_deadline, point->lost);
    }
    wb_texts clean = {0};
    wb_texts others = {0};
    for (size_t at = 0; at < by_series.count; at++) {
        const wb_map_item *item = by_series.items[at];
        const deliveries *sum = item->value;
        if (sum->missed > 0) {
            wb_texts_addf(pool, &others, "%s missed %s of its deliveries%s", item->key,
                          wb_name_share(sum->missed, sum->due).text,
                          sum->lost > 0 ? wb_pool_text(pool, " (%s lost)",
                                                       wb_name_share(sum->lost, sum->due).text)
                                        : "");
        } else if (sum->without_counts > 0) {
            wb_texts_addf(pool, &others, "%s has no figure at %zu of %zu points", item->key,
                          sum->without_counts, item->uses);
        } else {
            wb_texts_add(pool, &clean, item->key);
        }
    }
    return wb_pool_text(pool, "%s.",
                        wb_name_both(pool,
                                     clean.count > 0
                                         ? wb_pool_text(pool, "%s delivered everything in time",
                                                        wb_name_list(pool, &clean, NAMED))
                                         : "",
                                     wb_name_list(pool, &others, NAMED)));
}

void wb_answer_ranking(wb_block *answer, const wb_rivals *rivals)
{
    wb_pool *pool = answer->pool;
    if (rivals->placing_count == 0) {
        answer->text = "No transport has a figure that can be ranked.";
    } else if (!rivals->compete) {
        answer_alone(answer, rivals->placings[0].best,
                     rivals->placings[rivals->placing_count - 1].best);
    } else {
        const char *leads = say_who_leads(pool, rivals);
        answer->text = strstr(leads, "no transport ") == leads ? capitalised(pool, leads) : leads;
        add_margins(answer, rivals);
        say_who_leads_over_ip(answer, rivals);
    }
    if (wb_group_has_topics(rivals->group)) {
        /* What arrived in time matters before how fast it came. */
        wb_texts notes = {0};
        wb_texts_add(pool, &notes, answer->text);
        for (size_t at = 0; at < answer->notes.count; at++) {
            wb_texts_add(pool, &notes, answer->notes.items[at]);
        }
        answer->text = say_deliveries(pool, rivals);
        answer->notes = notes;
    }
    add_caveats(answer, rivals);
    add_unranked(answer, rivals);
}
