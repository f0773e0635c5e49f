/* iceoryx's daemon, RouDi, of which a host can have only one. */
#ifndef WB_PLUGINS_COMMON_ROUDI_H
#define WB_PLUGINS_COMMON_ROUDI_H

#include "common/plugin.h"

/* Makes sure that a RouDi runs until this process ends, and that the files of the iceoryx runtime
 * whose name matches the shell pattern `runtime` go then. A RouDi that runs already is used and
 * left alone. One that is started here ends with the last process that called this, of any run. */
wb_status roudi_attend(const wb_config *config, const char *runtime);

/* How many of the largest messages may be in flight: well within our pools, and RouDi's default
 * ones. */
uint32_t roudi_window(const wb_config *config);

#endif
