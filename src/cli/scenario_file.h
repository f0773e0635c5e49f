/* What `scenario` and `ab --scenario` share. */
#ifndef WB_CLI_SCENARIO_FILE_H
#define WB_CLI_SCENARIO_FILE_H

#include "cli/selection.h"

/* In an argp parser, once all flags are read: selects the file's graph, and leaves the config with
 * the hosts that its nodes run on. It exits with a message if that cannot be done. */
void wb_cli_select_scenario(const struct argp_state *state, const char *path, bool allow_launch,
                            wb_selection *selection, wb_session_config *config);

#endif
