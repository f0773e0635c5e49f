#include "codec/contract.h"

#include "base/json.h"
#include "base/units.h"

static json_t *encode_check(const char *transport, const wb_check_result *check)
{
    return json_pack("{so ss ss ss so*}", "transport", wb_json_string(transport), "check",
                     check->name, "promise", check->promise, "status",
                     wb_format_choice(WB_CHECK_STATUS_NAMES, check->status).text, "reason",
                     check->status == WB_CHECK_PASS ? NULL : wb_json_string(check->reason.text));
}

void wb_contract_print(FILE *out, const char *verdict, const wb_checked_transport *transports,
                       size_t count)
{
    json_t *rows = json_array();
    for (const wb_checked_transport *each = transports; each < transports + count; each++) {
        for (size_t at = 0; at < each->results.count; at++) {
            json_array_append_new(rows, encode_check(each->name, &each->results.items[at]));
        }
    }
    wb_json_print(out, json_pack("{ss so}", "verdict", verdict, "results", rows));
}
