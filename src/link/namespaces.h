/* The network namespaces of emulated hosts. They have no names, so they go with their last process.
 * Each host has one interface, eth0: a veth whose other end is a port in the relay's namespace. */
#ifndef WB_LINK_NAMESPACES_H
#define WB_LINK_NAMESPACES_H

#include "base/units.h"

enum { WB_FIRST_PORT_INDEX = 100 }; /* the interface index of host 0's port; the others follow */

/* Its IPv4 address. */
wb_label wb_emulated_address(size_t host);

/* The host that has this Ethernet address; a number past the last host when none has. */
size_t wb_emulated_host_of(const unsigned char *ethernet_address);

/* Moves the calling process, which must have one thread, into a new namespace with a port for each
 * host. Without the right to do that it makes a user namespace first, and where that is forbidden
 * too the answer is WB_BAD_INPUT. `hosts` gets a descriptor of each host's namespace. */
wb_status wb_namespaces_create(size_t host_count, uint32_t mtu, int *hosts, wb_error *error);

/* Moves the calling process, which must have one thread, to a host. `name` is "PID/fd/N": the
 * process that created the namespaces, and its descriptor. */
wb_status wb_namespaces_enter(const char *name, wb_error *error);

#endif
