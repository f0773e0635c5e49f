/* IPv4 multicast on one interface, which is named by its address, so no route is needed. Where the
 * host refuses, the status is WB_UNSUPPORTED. */
#ifndef WB_TRANSPORT_SOCKET_GROUP_H
#define WB_TRANSPORT_SOCKET_GROUP_H

#include "transport/socket/socket.h"

/* A run's group of that number, in 239.192.0.0/14, with a port below the ephemeral ones. Every host
 * finds the same, and two runs almost never do. */
wb_address wb_group_address(const char *run_id, uint32_t number);

/* Makes a UDP socket send to groups through that interface, and no further than its link. */
wb_status wb_group_send_from(int fd, const wb_address *interface, wb_error *error);

/* A socket that gets this group's datagrams and no others. `*fd` is left to close on failure too.
 */
wb_status wb_group_join(const wb_address *group, const wb_address *interface, int *fd,
                        wb_error *error);

#endif
