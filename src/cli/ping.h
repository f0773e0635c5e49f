/* The ping role of roundtrip-1us: measures, prints and writes the files. */
#ifndef WB_CLI_PING_H
#define WB_CLI_PING_H

#include "cli/tools.h"
#include "tools/roundtrip/ping.h"

/* The path of a file that was given as `-`. */
#define WB_PING_STDOUT "/dev/stdout"

enum { WB_FILE_HGRM, WB_FILE_PERCENTILES, WB_FILE_CYCLICTEST, WB_PING_FILES };

typedef struct wb_ping_request {
    wb_ping_config config;
    const char *paths[WB_PING_FILES]; /* NULL for a file that is not wanted */
    bool json;
} wb_ping_request;

/* Gives the exit code. */
int wb_cli_ping(const wb_ping_request *request);

#endif
