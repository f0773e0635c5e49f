/* Result documents. The input is an old one and a new one, with a form feed between them. */
#include "codec/document.h"
#include "codec/skim.h"
#include "judge/compare.h"
#include "report/trend_output.h"
#include "report/verdict_table.h"

#include <stdlib.h>
#include <string.h>

static void judge(wb_pool *pool, const wb_document *old_document, const wb_document *new_document,
                  bool absolute, FILE *out)
{
    wb_comparison *comparison;
    wb_error error;
    const wb_compare_rule rule = {.threshold_percent = WB_DEFAULT_THRESHOLD_PERCENT,
                                  .absolute = absolute};
    if (wb_compare(pool, old_document, new_document, rule, &comparison, &error) != WB_OK) {
        return;
    }
    if (old_document == new_document && comparison->verdict == WB_REGRESSED) {
        abort();
    }
    wb_verdict_table_write(comparison, out);
    wb_document_print(out, &(wb_document){.comparison = comparison});
}

static void follow(wb_pool *pool, const char *text, size_t length, FILE *out)
{
    const char *terminated = memcpy(wb_pool_alloc(pool, length + 1, 1), text, length);
    wb_document document;
    wb_error error;
    if (wb_document_skim(pool, terminated, length, &document, &error) == WB_OK) {
        wb_history_builder *builder = wb_history_start(pool, false);
        wb_history_add(builder, "file", &document);
        const wb_history history = wb_history_finish(builder, WB_TREND_THRESHOLD_PERCENT);
        wb_trend_write_json(&history, WB_TREND_THRESHOLD_PERCENT, out);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const char *text = (const char *)bytes;
    const char *mark = memchr(text, '\f', length);
    const size_t first = mark != NULL ? (size_t)(mark - text) : length;
    wb_pool *pool = wb_pool_new();
    char *printed;
    size_t printed_length;
    FILE *out = open_memstream(&printed, &printed_length);
    wb_document old_document;
    wb_document new_document;
    wb_error error;
    if (wb_document_parse_any(pool, text, first, &old_document, &error) == WB_OK) {
        wb_document_print(out, &old_document);
        judge(pool, &old_document, &old_document, false, out);
        if (mark != NULL &&
            wb_document_parse(pool, mark + 1, length - first - 1, &new_document, &error) == WB_OK) {
            judge(pool, &old_document, &new_document, false, out);
            judge(pool, &new_document, &old_document, true, out);
        }
    }
    follow(pool, text, first, out);
    fclose(out);
    free(printed);
    wb_pool_free(pool);
    return 0;
}
