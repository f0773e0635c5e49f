/* The first screen: the answers that other sections give it, and what bears on all of them. */
#include "report/sections.h"

#include <string.h>

enum { SUMMARY, MORE_ANSWERS };
enum { MOST_ANSWERS = 6 }; /* so that the summary prints as one page */
enum { NAMED = 3 };

void wb_section_summary(wb_outline *outline)
{
    wb_add_section(outline, "summary", "Summary");
    wb_add_section(outline, "answers", "More answers");
}

wb_block *wb_add_answer(wb_outline *outline, const char *title)
{
    const bool full = outline->sections[SUMMARY]->count == MOST_ANSWERS;
    return wb_add_block(outline->sections[full ? MORE_ANSWERS : SUMMARY], WB_BLOCK_ANSWER, WB_WIDE,
                        title);
}

static void warn_of_builds(wb_outline *outline, const wb_series_index *index)
{
    wb_pool *pool = outline->pool;
    wb_texts flawed[2] = {0}; /* unoptimised and sanitised */
    for (size_t at = 0; at < index->source_count; at++) {
        const wb_document *document = &index->sources[at].document;
        const bool sanitised = wb_fields_number(&document->build, "sanitised") > 0 ||
                               wb_fields_number(&document->peer_build, "sanitised") > 0;
        if (sanitised || strcmp(wb_fields_text(&document->build, "optimised"), "false") == 0 ||
            strcmp(wb_fields_text(&document->peer_build, "optimised"), "false") == 0) {
            wb_texts_add(pool, &flawed[sanitised], index->sources[at].name);
        }
    }
    for (size_t at = 0; at < WB_COUNT(flawed); at++) {
        if (flawed[at].count > 0) {
            wb_texts_addf(pool, &outline->warnings,
                          "The figures of %s come from %s build, so they are not results.",
                          wb_name_list(pool, &flawed[at], NAMED),
                          at ? "a sanitised" : "an unoptimised");
        }
    }
}

static void warn_of_points(wb_outline *outline, const wb_series_index *index, wb_texts *caveats)
{
    wb_pool *pool = outline->pool;
    size_t bad = 0;
    size_t weak = 0;
    size_t edited = 0;
    for (size_t at = 0; at < index->count; at++) {
        bad += wb_point_went_wrong(index->entries[at]->point);
        weak += index->entries[at]->ok && wb_has_weak_interval(index->entries[at]->point);
        edited += wb_cost_was_edited(index->entries[at]->cost);
    }
    if (edited > 0) {
        wb_texts_addf(pool, &outline->warnings,
                      "At %zu of %zu points the figure lies outside its own interval, so a file "
                      "was edited after its run.",
                      edited, index->count);
    }
    if (weak > 0) {
        wb_texts_addf(pool, caveats,
                      "%zu of %zu points had too few rounds for a 95%% interval. For figures to "
                      "cite, run six rounds or more.",
                      weak, index->count);
    }
    if (bad > 0) {
        wb_texts_addf(pool, caveats,
                      "%zu of %zu points %s invalid or failed, and without a figure. “What "
                      "was measured” gives the reasons.",
                      bad, index->count, bad == 1 ? "is" : "are");
    }
}

static void note_kinds(wb_pool *pool, wb_map *kinds, const wb_warnings *warnings)
{
    for (size_t at = 0; at < warnings->count; at++) {
        const wb_warnings one = {.items = &warnings->items[at], .count = 1};
        wb_map_use(pool, kinds, wb_name_warning_kinds(pool, &one));
    }
}

static void warn_of_runs(wb_pool *pool, const wb_series_index *index, wb_texts *caveats)
{
    wb_texts interrupted = {0};
    wb_map kinds = {0};
    for (size_t at = 0; at < index->source_count; at++) {
        const wb_document *document = &index->sources[at].document;
        if (document->interrupted) {
            wb_texts_add(pool, &interrupted, index->sources[at].name);
        }
        note_kinds(pool, &kinds, &document->warnings);
        if (document->comparison != NULL) {
            note_kinds(pool, &kinds, &document->comparison->warnings);
        }
    }
    size_t warned = 0;
    for (size_t at = 0; at < index->count; at++) {
        note_kinds(pool, &kinds, &index->entries[at]->point->warnings);
        warned += index->entries[at]->point->warnings.count > 0;
    }
    if (interrupted.count > 0) {
        wb_texts_addf(pool, caveats,
                      "The run in %s was interrupted. Its points have only the samples that they "
                      "got.",
                      wb_name_list(pool, &interrupted, NAMED));
    }
    if (kinds.count > 0) {
        wb_texts_addf(pool, caveats, "%s: %s. “Warnings” explains them.",
                      warned > 0 ? wb_pool_text(pool, "There are warnings, at %zu of %zu points",
                                                warned, index->count)
                                 : "There are warnings",
                      wb_map_abridge(pool, &kinds, 2 * (size_t)NAMED));
    }
}

void wb_section_warnings(wb_outline *outline, const wb_series_index *index)
{
    wb_pool *pool = outline->pool;
    wb_block *caveats = wb_add_block(outline->sections[SUMMARY], WB_BLOCK_TEXT, WB_WIDE, "");
    if (outline->sections[MORE_ANSWERS]->count > 0) {
        wb_texts_addf(pool, &caveats->notes, "“More answers” has %zu more.",
                      outline->sections[MORE_ANSWERS]->count);
    }
    warn_of_builds(outline, index);
    warn_of_points(outline, index, &caveats->warnings);
    warn_of_runs(pool, index, &caveats->warnings);

    wb_section *section = wb_add_section(outline, "warnings", "Warnings");
    wb_block *first = wb_add_block(section, WB_BLOCK_TEXT, WB_WIDE, "");
    wb_block *rest = wb_add_block(section, WB_BLOCK_TEXT, WB_FOLDED, "More warnings");
    wb_list_warnings(pool, index->sources, index->source_count, &first->warnings, &rest->notes);
}
