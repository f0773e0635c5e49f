/* How the two ends of a TCP connection meet, with TCP_NODELAY and without waiting. */
#ifndef WB_TRANSPORT_SOCKET_CONNECTION_H
#define WB_TRANSPORT_SOCKET_CONNECTION_H

#include "transport/socket/io.h"

typedef struct wb_connection {
    const wb_config *config;
    int fd; /* of the end that is called, its listener until it has joined */
    bool joined;
    uint64_t stray; /* connections from anyone but the far end */
    wb_address peer;
} wb_connection;

typedef struct wb_connection_options {
    const wb_option_value *ip;
    size_t buffer_bytes;    /* 0 lets the kernel tune them */
    const char *congestion; /* an algorithm's name, or "auto" */
    wb_io_options io;
} wb_connection_options;

/* `self` starts as {config, -1}. Close it whatever this says. */
wb_status wb_connection_open(wb_connection *self, const wb_connection_options *options,
                             char address[WB_ADDRESS_MAX]);
void wb_connection_close(wb_connection *self);

/* Once `peer` is set: WB_AGAIN until it has joined, after which it is not to be called. */
wb_status wb_connection_join(wb_connection *self);

/* What errno means for the caller, after `verb` failed. */
wb_status wb_connection_explain(const wb_connection *self, const char *verb);

#endif
