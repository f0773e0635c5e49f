/* The relay's ends of the hosts' interfaces: one packet socket for all of them. The kernel stamps
 * each frame as it is sent, so a delay counts from then, however late the relay reads it. */
#ifndef WB_LINK_PORTS_H
#define WB_LINK_PORTS_H

#include "link/emulator.h"

/* Before the IP packet in each frame: the state of its checksum, and its Ethernet header. */
enum { WB_PORT_HEADER_BYTES = 10 + 14 };

typedef struct wb_ports {
    int socket; /* readable when a frame waits */
    size_t host_count;
    unsigned char *ring;
    size_t slot_bytes;
    size_t slot_count;
    uint64_t taken;
} wb_ports;

/* After wb_namespaces_create(). They stay open until the process ends. */
wb_status wb_ports_open(wb_ports *self, size_t host_count, uint32_t mtu, wb_error *error);

/* Hands the emulator the frames that wait, a ring's worth at most, and says how many there were. */
size_t wb_ports_read(wb_ports *self, wb_emulator *emulator);

/* False when the kernel did not take it. */
bool wb_ports_write(const wb_ports *self, const wb_frame *frame);

/* How many frames found the ring full since the last call. */
uint64_t wb_ports_overflow(const wb_ports *self);

#endif
