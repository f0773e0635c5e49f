/* The measuring end of roundtrip-1us. */
#ifndef WB_TOOLS_ROUNDTRIP_PING_H
#define WB_TOOLS_ROUNDTRIP_PING_H

#include "tools/results.h"

/* Measures, and applies the gate. A far end that is started a moment late is waited for. Loss, or a
 * far end that is absent or has gone, gives WB_OK and a result that says so. Free the result's
 * tally either way. */
wb_status wb_ping_run(const wb_ping_config *config, wb_ping_result *result, wb_error *error);

/* Its last step: derives the status, the rates and the gate's verdicts from the tally. `failure` is
 * what ended the run, or NULL. */
void wb_ping_summarise(const wb_ping_config *config, wb_ping_result *result,
                       const wb_error *failure);

#endif
