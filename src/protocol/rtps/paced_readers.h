/* The part of a writer that decides which readers are paced, and serves them.
 *
 * Pacing costs probes and timers, so a reader gets it only once it has echoed a probe and the path
 * has shown a need: a round trip of a millisecond, or a loss. Other vendors' readers never echo. */
#ifndef WB_PROTOCOL_RTPS_PACED_READERS_H
#define WB_PROTOCOL_RTPS_PACED_READERS_H

#include "protocol/rtps/writer_state.h"

/* A pacer for a reliable reader at that place, or NULL if it is not to be probed. */
wb_rtps_pacer *wb_rtps_paced_create(const wb_rtps_writer *writer, const wb_rtps_locator *at);

/* The next three are for a reader that has a pacer. This one is for one that is not paced. */
void wb_rtps_paced_add_probe(wb_rtps_writer *writer, wb_rtps_reader_proxy *reader, int64_t now_ns);
void wb_rtps_paced_take_echo(wb_rtps_writer *writer, wb_rtps_reader_proxy *reader,
                             const wb_rtps_probe *echo, int64_t now_ns);
/* Takes the requests of an ACKNACK or NACK_FRAG. False if the reader is not paced. */
bool wb_rtps_paced_take(wb_rtps_writer *writer, wb_rtps_reader_proxy *reader,
                        const wb_rtps_submessage *nack);

/* Sends each paced reader what may go now. */
void wb_rtps_paced_send(wb_rtps_writer *writer, int64_t now_ns);
/* The same if it is due. Gives the writer's next deadline. */
int64_t wb_rtps_paced_advance(wb_rtps_writer *writer, int64_t now_ns);

#endif
