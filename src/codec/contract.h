#ifndef WB_CODEC_CONTRACT_H
#define WB_CODEC_CONTRACT_H

#include "base/json.h"
#include "transport/contract/suite.h"

/* Appends one object for each check to `array`: `transport`, `check`, `promise`, `status` and,
 * unless it passed, `reason`. */
void wb_contract_results_encode(json_t *array, const char *transport,
                                const wb_contract_results *results);

#endif
