/* What `check --json` prints. */
#ifndef WB_CODEC_CONTRACT_H
#define WB_CODEC_CONTRACT_H

#include "transport/contract/suite.h"

#include <stdio.h>

typedef struct wb_checked_transport {
    const char *name;
    wb_contract_results results;
} wb_checked_transport;

void wb_contract_print(FILE *out, const char *verdict, const wb_checked_transport *transports,
                       size_t count);

#endif
