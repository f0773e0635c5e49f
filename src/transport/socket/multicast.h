/* A multicast group for each topic of a run, on the interface that has a node's own address. */
#ifndef WB_TRANSPORT_SOCKET_MULTICAST_H
#define WB_TRANSPORT_SOCKET_MULTICAST_H

#include "transport/socket/socket.h"

/* The same at every node, and within 239.255.0.0/16. WB_UNSUPPORTED unless `local` is IPv4. */
wb_status wb_multicast_group(const char *run_id, uint32_t topic, const wb_address *local,
                             wb_address *group, wb_error *error);

/* Makes `fd` send to groups through `local`'s interface, and no further than its link. */
wb_status wb_multicast_send_from(int fd, const wb_address *local, wb_error *error);

/* Opens a socket that receives that group, and nothing else. */
wb_status wb_multicast_join(const wb_address *group, const wb_address *local, int *fd,
                            wb_error *error);

#endif
