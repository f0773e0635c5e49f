/* The flags that the measuring commands share, as argp children. */
#ifndef WB_CLI_SELECTION_H
#define WB_CLI_SELECTION_H

#include "cli/cli.h"
#include "runner/plan.h"

/* --bench, --transport, --size, --readers, --peer-transport, --opt, --wait, --batch, --window,
 * --rate, --quick, --rounds, --count and --duration. Its input is a zeroed wb_selection. */
extern const struct argp wb_selection_flags;

/* --cpus, --numa-node and --rt-priority. Its input is a wb_placement_request, which it
 * initialises. */
extern const struct argp wb_placement_flags;

/* --launch, --peer-program, --local-addr and --peer-addr. Its input is a zeroed
 * wb_session_config. */
extern const struct argp wb_launch_flags;

/* In an argp parser: calls `take` with each item of a list that commas separate, or exits with a
 * message. */
typedef wb_status wb_cli_item_taker(const char *item, void *context, wb_error *error);
void wb_cli_take_list(const struct argp_state *state, const char *flag, const char *text,
                      wb_cli_item_taker *take, void *context);

/* For a taker: WB_BAD_INPUT when a list that already has `count` items is full. */
wb_status wb_cli_check_room(size_t count, wb_error *error);

/* In an argp parser: splits a command into words as a shell would, with quotes but with no
 * expansion, or exits with a message. The words last as long as the program. */
char *const *wb_cli_split_command(const struct argp_state *state, const char *flag,
                                  const char *text);

#endif
