/* Socket addresses, as people type and read them. */
#ifndef WB_TRANSPORT_SOCKET_ADDRESS_H
#define WB_TRANSPORT_SOCKET_ADDRESS_H

#include "base/error.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/un.h>

typedef struct wb_address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t length; /* 0 for no address */
    /* Where binding looks for a free port when the address has none; 0 leaves that to the kernel.
     */
    uint16_t first_port;
    uint16_t last_port;
} wb_address;

/* Returned by value, so that wb_address_format(a).text can be an argument. */
typedef struct wb_address_text {
    char text[WB_ADDRESS_MAX];
} wb_address_text;

/* Splits 127.0.0.1:7400, [::1]:7400 or host:7400, and looks nothing up. Surrounding blanks are
 * ignored. WB_BAD_INPUT says what is wrong. */
wb_status wb_address_split(const char *text, char host[WB_ADDRESS_MAX], uint16_t *port,
                           wb_error *error);

/* Looks up a name or a numeric address. `family` is AF_INET, AF_INET6 or AF_UNSPEC; a name that
 * has both then gives IPv4, so that two ends agree whatever order their resolvers keep. */
wb_status wb_address_resolve(const char *host, uint16_t port, int family, wb_address *address,
                             wb_error *error);

/* Splits, then resolves. */
wb_status wb_address_parse(const char *text, int family, wb_address *address, wb_error *error);

/* A Unix socket's path or, after an '@', its abstract name. */
wb_status wb_address_unix(const char *text, wb_address *address, wb_error *error);

/* In the form that wb_address_parse() or wb_address_unix() reads. */
wb_address_text wb_address_format(const wb_address *address);

/* These take IP addresses only. */
uint16_t wb_address_port(const wb_address *address);
void wb_address_set_port(wb_address *address, uint16_t port);
bool wb_address_is_wildcard(const wb_address *address);
bool wb_address_is_loopback(const wb_address *address);
bool wb_address_same_host(const wb_address *one, const wb_address *other);

#endif
