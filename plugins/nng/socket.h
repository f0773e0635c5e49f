/* The options and sockets that the endpoint and the node share. Names that begin with nng_ are the
 * library's. */
#ifndef WB_PLUGINS_NNG_SOCKET_H
#define WB_PLUGINS_NNG_SOCKET_H

#include "common/net.h"

#include <nng/nng.h>
#include <stdatomic.h>
#include <wirebench/pubsub.h>

enum { SP_OPTIONS = 2, SP_LONGEST_QUEUE = 8192 };

extern const wb_option sp_options[SP_OPTIONS];
extern const wb_pubsub sp_pubsub;

typedef struct sp_socket {
    nng_socket handle;
    atomic_uint peers; /* that have connected so far */
} sp_socket;

bool sp_over_tcp(const wb_config *config);
wb_medium sp_medium(const wb_config *config);

/* Checks the options. */
wb_status sp_start(const wb_config *config);

/* The status for what the library returned. */
wb_status sp_conclude(const wb_config *config, const char *action, int result);

/* `socket` must not move afterwards. Tuned, its queues are fitted to `payload_bytes`. */
wb_status sp_open(const wb_config *config, int (*open)(nng_socket *), size_t payload_bytes,
                  sp_socket *socket);

/* The URL ends in a number: the port, or else `number`. */
wb_status sp_listen(const wb_config *config, const sp_socket *socket, uint32_t number,
                    char url[WB_ADDRESS_MAX]);

/* Frees the message that `lent` held, and puts the next one there. */
wb_status sp_receive(const wb_config *config, const sp_socket *socket, int flags, nng_msg **lent,
                     wb_message *message);

void sp_describe(const wb_config *config, const wb_describer *describer);

#endif
