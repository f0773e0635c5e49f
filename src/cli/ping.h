/* The ping role of roundtrip-1us: measures, prints, writes the files and applies the gate. */
#ifndef WB_CLI_PING_H
#define WB_CLI_PING_H

#include "result/roundtrip.h"

/* The path of a file that was given as `-`. */
#define WB_PING_STDOUT "/dev/stdout"

typedef enum wb_ping_file {
    WB_FILE_HGRM,
    WB_FILE_PERCENTILES,
    WB_FILE_CYCLICTEST,
    WB_PING_FILES
} wb_ping_file;

typedef struct wb_ping_request {
    wb_ping_config config;
    const char *paths[WB_PING_FILES]; /* NULL for a file that is not wanted */
    bool json;
    bool gate;
    int64_t limits_ns[WB_GATE_LIMITS];
} wb_ping_request;

/* Gives the exit code. */
int wb_cli_ping(const wb_ping_request *request);

#endif
