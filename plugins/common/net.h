/* Hosts and TCP ports, for plugins whose library or daemon is told where to listen. */
#ifndef WB_PLUGINS_COMMON_NET_H
#define WB_PLUGINS_COMMON_NET_H

#include "common/plugin.h"

#include <stdbool.h>

typedef struct net_place {
    char host[200];
    unsigned port;
} net_place;

/* The address that this end binds. */
static inline const char *net_local_host(const wb_config *config)
{
    return config->local_host != NULL ? config->local_host : "127.0.0.1";
}

/* Whether this end of a pair is the one that listens: the responder, if it can be reached. */
bool net_listens(const wb_config *config);

/* Writes HOST:PORT behind the prefix, with an IPv6 host in brackets. */
void net_format(const char *prefix, const net_place *place, char text[WB_ADDRESS_MAX]);

/* Reads HOST or HOST:PORT. Without a port, `place` keeps its own. */
bool net_parse(const char *text, size_t length, net_place *place);

/* A listening socket that does not block, on a free port that the config allows. */
wb_status net_listen(const wb_config *config, net_place *place, int *listener);

/* Finds such a port, for somebody else to bind. */
wb_status net_find_port(const wb_config *config, net_place *place);

/* A connected socket that does not block, or -1 and the cause. */
int net_dial(const net_place *place, int timeout_ms, const char **cause);

#endif
