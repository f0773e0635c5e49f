#include "codec/bisection.h"

#include "base/file.h"
#include "codec/layout.h"

#include <stdlib.h>

#define STEP(key, member) WB_KEY(key, wb_bisect_step, member)
#define WHOLE(key, member) WB_KEY(key, wb_bisection, member)

static const wb_key step_keys[] = {
    {STEP("commit", commit), WB_KEY_TEXT},
    {STEP("against", against), WB_KEY_TEXT},
    {STEP("verdict", standing), WB_KEY_CHOICE, .choices = WB_STANDING_NAMES},
    {STEP("threshold_percent", threshold_percent), WB_KEY_FIGURE},
    {STEP("risk_percent", risk_percent), WB_KEY_REAL},
    {STEP("ratio", ratio.value), WB_KEY_REAL, wb_always},
    {STEP("ratio_low", ratio.low), WB_KEY_REAL, wb_always},
    {STEP("ratio_high", ratio.high), WB_KEY_REAL, wb_always},
    {STEP("pairs", pairs), WB_KEY_COUNT, wb_always},
    {STEP("reason", reason), WB_KEY_TEXT}};

static const wb_layout step_layout = {WB_LAYOUT(step_keys, wb_bisect_step)};

static const wb_key keys[] = {
    {WHOLE("outcome", outcome), WB_KEY_CHOICE, wb_always, WB_BISECT_OUTCOME_NAMES},
    {WHOLE("candidates", candidates), WB_KEY_TEXTS, wb_always},
    {WHOLE("reason", reason), WB_KEY_TEXT},
    {WHOLE("good", good), WB_KEY_TEXT},
    {WHOLE("bad", bad), WB_KEY_TEXT},
    {WHOLE("id", id), WB_KEY_TEXT},
    {WHOLE("metric", metric), WB_KEY_TEXT},
    {WHOLE("ratio", ratio), WB_KEY_REAL, wb_always},
    {WHOLE("whole_ratio", whole_ratio), WB_KEY_REAL, wb_always},
    {WHOLE("steps", steps), WB_KEY_LIST, .layout = &step_layout},
    {WHOLE("warnings", warnings), WB_KEY_WARNINGS},
    {WHOLE("labels", labels), WB_KEY_FIELDS}};

static const wb_layout layout = {WB_LAYOUT(keys, wb_bisection)};

void wb_bisection_print(FILE *out, const wb_bisection *bisection)
{
    wb_json_print(
        out, wb_encode(&layout, bisection, json_pack("{ss?}", "first_bad", bisection->first_bad)));
}

wb_status wb_bisection_write(const wb_bisection *bisection, const char *path, wb_error *error)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out == NULL) {
        return wb_fail_memory(error);
    }
    wb_bisection_print(out, bisection);
    const wb_status status =
        fclose(out) == 0 ? wb_file_write(path, text, length, true, error) : wb_fail_memory(error);
    free(text);
    return status;
}
