/* The tables of the built-in transports. */
#ifndef WB_TRANSPORT_BUILTIN_H
#define WB_TRANSPORT_BUILTIN_H

#include <wirebench/transport.h>

extern const wb_transport wb_udp_transport __attribute__((weak));
extern const wb_transport wb_uds_fs_transport __attribute__((weak));
extern const wb_transport wb_uds_abstract_transport __attribute__((weak));
extern const wb_transport wb_shm_transport __attribute__((weak));
extern const wb_transport wb_pulse_transport __attribute__((weak));
extern const wb_transport wb_rtps_transport __attribute__((weak));
extern const wb_transport wb_tcp_transport __attribute__((weak));
extern const wb_transport wb_null_transport __attribute__((weak));

#endif
