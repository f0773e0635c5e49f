/* The options, the context and its sockets, for pairs and nodes alike. */
#ifndef WB_PLUGINS_ZEROMQ_SOCKET_H
#define WB_PLUGINS_ZEROMQ_SOCKET_H

#include "common/graph.h"

#include <zmq.h>

enum { ZEROMQ_OPTIONS = 3 };

extern const wb_option zeromq_options[ZEROMQ_OPTIONS];

typedef struct zeromq_context {
    const wb_config *config;
    void *handle;
    int high_water; /* 0 fits it to each socket's messages */
    bool over_tcp;
    bool tuned;
} zeromq_context;

wb_status zeromq_start(zeromq_context *self, const wb_config *config);

/* NULL leaves the cause in zmq_errno(). */
void *zeromq_make_socket(const zeromq_context *self, int type, size_t payload_bytes);

/* To a free port, or to the file NAME.zmq in the scratch folder. */
wb_status zeromq_bind(const zeromq_context *self, void *socket, const char *name,
                      char address[WB_ADDRESS_MAX]);

bool zeromq_set(void *socket, int option, int value);
int zeromq_get(void *socket, int option);

wb_status zeromq_fail(const zeromq_context *self, const char *action);
wb_status zeromq_again_or_fail(const zeromq_context *self, const char *action);

void zeromq_describe_context(const zeromq_context *self, const wb_describer *describer);

#endif
