#include "codec/contract.h"

#include "base/units.h"

void wb_contract_results_encode(json_t *array, const char *transport,
                                const wb_contract_results *results)
{
    for (size_t at = 0; at < results->count; at++) {
        const wb_check_result *result = &results->items[at];
        const bool passed = result->status == WB_CHECK_PASS;
        json_array_append_new(
            array, json_pack("{so ss ss ss so*}", "transport", wb_json_string(transport), "check",
                             result->name, "promise", result->promise, "status",
                             wb_format_choice(WB_CHECK_STATUS_NAMES, result->status).text, "reason",
                             passed ? NULL : wb_json_string(result->reason.text)));
    }
}
