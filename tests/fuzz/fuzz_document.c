/* Result documents. The input is an old one and a new one, with a form feed between them. */
#include "report/verdict_table.h"
#include "result/compare.h"

#include <stdlib.h>
#include <string.h>

static void judge(const json_t *old_document, const json_t *new_document, bool absolute)
{
    json_t *verdicts;
    wb_error error;
    const wb_compare_rule rule = {WB_DEFAULT_THRESHOLD_PERCENT, absolute, 0};
    if (wb_compare(old_document, new_document, rule, &verdicts, &error) != WB_OK) {
        return;
    }
    if (old_document == new_document && wb_verdict_of(verdicts) == WB_REGRESSED) {
        abort();
    }
    char *table;
    size_t length;
    FILE *out = open_memstream(&table, &length);
    wb_verdict_table_write(verdicts, out);
    fclose(out);
    free(table);
    json_decref(verdicts);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const char *text = (const char *)bytes;
    const char *mark = memchr(text, '\f', length);
    const size_t first = mark != NULL ? (size_t)(mark - text) : length;
    json_t *old_document = NULL;
    json_t *new_document = NULL;
    wb_error error;
    if (wb_document_parse(text, first, &old_document, &error) != WB_OK) {
        return 0;
    }
    judge(old_document, old_document, false);
    if (mark != NULL &&
        wb_document_parse(mark + 1, length - first - 1, &new_document, &error) == WB_OK) {
        judge(old_document, new_document, false);
        judge(new_document, old_document, true);
    }
    json_decref(new_document);
    json_decref(old_document);
    return 0;
}
