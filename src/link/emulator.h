/* The emulated network as state, with no sockets and no clock. Host 0 is plugged straight into a
 * switch, and every other host reaches that switch over a link of its own. */
#ifndef WB_LINK_EMULATOR_H
#define WB_LINK_EMULATOR_H

#include "model/link.h"

#define WB_EVERY_HOST SIZE_MAX
#define WB_NOTHING_DUE INT64_MAX

/* A time in which a host's link carries nothing. */
typedef struct wb_cut {
    size_t host;
    int64_t at_ns; /* after the moment that is given to wb_emulator_time_cuts() */
    int64_t for_ns;
} wb_cut;

typedef struct wb_emulator_config {
    wb_link_spec link;
    size_t host_count;
    uint64_t round; /* with the link's seed, it decides every loss and every jitter */
    const wb_cut *cuts;
    size_t cut_count;
} wb_emulator_config;

typedef struct wb_frame {
    const void *bytes;
    size_t length;
    size_t host;     /* that it goes to */
    int64_t time_ns; /* at which it is sent, or is due to arrive */
} wb_frame;

typedef struct wb_emulator wb_emulator;

/* Each frame has `header_bytes` that count against neither the rate nor the MTU. The emulator adds
 * to `counts`. NULL when memory is short. */
wb_emulator *wb_emulator_new(const wb_emulator_config *config, size_t header_bytes,
                             wb_link_counts *counts);
void wb_emulator_free(wb_emulator *self);

/* Until this is called, no link is cut. */
void wb_emulator_time_cuts(wb_emulator *self, int64_t start_ns);

/* Takes a copy of a frame that the host `from` sent. Frames come in the order of their times. */
void wb_emulator_send(wb_emulator *self, size_t from, const wb_frame *frame);

/* Gives the next frame that is due by `now_ns`, if there is one. Its bytes last until the next
 * call. Every frame that was sent by then must have been handed in. */
bool wb_emulator_receive(wb_emulator *self, int64_t now_ns, wb_frame *frame);

/* When wb_emulator_receive() next has work, or WB_NOTHING_DUE. */
int64_t wb_emulator_next_due(const wb_emulator *self);

#endif
