/* The tables of the built-in transports. */
#ifndef WB_TRANSPORT_BUILTIN_H
#define WB_TRANSPORT_BUILTIN_H

#include <wirebench/transport.h>

extern const wb_transport wb_udp_transport;
extern const wb_transport wb_uds_fs_transport;
extern const wb_transport wb_uds_abstract_transport;
extern const wb_transport wb_shm_transport;
extern const wb_transport wb_pulse_transport;
extern const wb_transport wb_rtps_transport;
extern const wb_transport wb_tcp_transport;
extern const wb_transport wb_null_transport;

/* Those of an endpoint under timestamps=kernel; else NULL. */
struct wb_stamps *wb_udp_stamps(void *endpoint);
struct wb_stamps *wb_tcp_stamps(void *endpoint);

#endif
