/* The XDP program. It hands whole UDP datagrams for this end's address and port to the socket of
 * the queue that they came in on, and leaves all else to the kernel.
 *
 * Only a descriptor keeps it attached, so it goes with the process, however that ends. It never
 * takes the place of another program. */
#ifndef WB_PLUGINS_XDP_FILTER_H
#define WB_PLUGINS_XDP_FILTER_H

#include "xdp/route.h"

typedef enum filter_mode { FILTER_AUTO, FILTER_NATIVE, FILTER_GENERIC } filter_mode;

#define FILTER_MODE_NAMES "auto|native|generic"

typedef struct xdp_filter {
    int sockets; /* the map from a queue's number to its socket */
    int program;
    int link;
    bool native;
} xdp_filter;

#define FILTER_DETACHED ((xdp_filter){.sockets = -1, .program = -1, .link = -1})

/* FILTER_AUTO is native where the driver takes it. WB_UNSUPPORTED names what the kernel, the user's
 * rights or the interface refuse. Call filter_detach() in any case. */
wb_status filter_attach(xdp_filter *self, const xdp_route *route, filter_mode mode,
                        const wb_config *config);

wb_status filter_add_socket(const xdp_filter *self, uint32_t queue, int socket,
                            const wb_config *config);

void filter_detach(xdp_filter *self);

#endif
