/* The echoing end of roundtrip-1us. */
#ifndef WB_TOOLS_ROUNDTRIP_PONG_H
#define WB_TOOLS_ROUNDTRIP_PONG_H

#include "transport/socket/address.h"

#include <signal.h>

typedef struct wb_pong {
    wb_address local;       /* once open, it holds the port that was chosen */
    wb_address remote;      /* the only sender to answer; without one, anybody is */
    size_t expected_bytes;  /* 0 for any. Packets of another length are echoed whole all the same */
    int64_t max_runtime_ns; /* 0 for no limit */
    const volatile sig_atomic_t *stop;

    int fd;
    uint64_t echoed;
    uint64_t unexpected; /* of those, with another length than expected */
    uint64_t unanswered; /* the kernel refused the echo */
    uint64_t kernel_drops;
} wb_pong;

/* Fill in the fields above `fd`, and zero the rest. */
wb_status wb_pong_open(wb_pong *pong, wb_error *error);

/* Returns each packet unchanged until it is stopped or its time is over, then closes. */
wb_status wb_pong_serve(wb_pong *pong, wb_error *error);

#endif
