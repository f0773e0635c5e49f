/* The flags that the measuring commands share, as argp children. */
#ifndef WB_CLI_SELECTION_H
#define WB_CLI_SELECTION_H

#include "cli/cli.h"
#include "controller/plan.h"

/* The flags of the settings table, and --opt. A word that its parent leaves is a transport. Its
 * input is a zeroed wb_selection. */
extern const struct argp wb_selection_flags;

/* --host, --launch, --peer-program, --local-addr and --peer-addr. Its input is a zeroed
 * wb_session_config. */
extern const struct argp wb_launch_flags;

/* In an argp parser: adds a far host to the config or, for the name "local", gives this one its
 * address. It exits with a message that starts with `source`. */
void wb_cli_add_host(const struct argp_state *state, const char *source, const char *name,
                     const char *address, const char *command, wb_session_config *config);

/* The first selected bench that cannot take a rate, or NULL. */
const char *wb_cli_unpaced_bench(const wb_selection *selection);

/* Warns that --opt and the given settings are ignored for that reason, but for those with one of
 * the traits or bits that are heeded. */
void wb_cli_warn_ignored(const wb_selection *selection, unsigned heeded_traits, uint64_t heeded,
                         const char *reason);

/* In an argp parser: splits a command into words as a shell would, with quotes but with no
 * expansion, or exits with a message. The words last as long as the program. */
char *const *wb_cli_split_command(const struct argp_state *state, const char *flag,
                                  const char *text);

#endif
