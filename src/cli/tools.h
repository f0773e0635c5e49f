/* What the command lines of roundtrip-1us, smoke and ddsperf share. */
#ifndef WB_CLI_TOOLS_H
#define WB_CLI_TOOLS_H

#include "cli/cli.h"
#include "model/tools.h"
#include "tools/point.h"

typedef wb_status wb_flag_reader(void *input, int key, const char *text, wb_error *error);

/* In an argp parser: gives one of `options` to `read`, and exits with its name if that fails. */
error_t wb_cli_read_flag(const struct argp_option *options, wb_flag_reader *read, int key,
                         const char *text, const struct argp_state *state);

/* The argp children of each of the three. */
extern const struct argp_child wb_tool_flags[];

/* Keep the result as the last one, with this host and the warnings so far, and print its JSON if
 * that is wanted. */
void wb_cli_deliver_point(const wb_tool_point *point, bool json);
void wb_cli_deliver_smoke(const wb_smoke_result *result, bool json);

/* Warns if a quota or other work kept `who`, such as "the ping", from running. */
void wb_cli_warn_of_cpu(const char *who, wb_cpu_wait cpu);

/* Warns if the first half of a closed or paced loop was much slower than the second. */
void wb_cli_warn_of_cold_start(const wb_tally *tally);

/* A time, with " (too few samples)" after it when fewer than ten lie beyond that percentile. */
wb_label wb_cli_percentile(const wb_latency *latency, size_t percentile);

#endif
