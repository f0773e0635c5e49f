/* The `fragmented` bench: one RTPS write, with no network under it. */
#ifndef WB_MEASURE_FRAGMENTED_H
#define WB_MEASURE_FRAGMENTED_H

#include "measure/link.h"
#include "protocol/rtps/writer.h"

/* Times a write into a keep-last-1 history, up to the moment when every reader's datagrams have
 * reached a sink that counts them. It alternates with the floor, one memcpy of the sample. Fills
 * both tallies, where a sample is received if all its bytes reached the sink for every reader, and
 * describes "fragments". WB_UNSUPPORTED for a spec with a batch. */
wb_status wb_measure_fragmented(const wb_spec *spec, wb_budget budget, wb_tally *tally,
                                wb_tally *floor, const wb_describer *describer, wb_watch *watch,
                                wb_error *error);

/* What is timed: a writer with the spec's number of reliable readers, each a participant of its
 * own. Not to be moved once open. */
typedef struct wb_fragmenter {
    wb_rtps_outbox outbox;
    wb_rtps_writer writer;
    bool ignores_multicast;
    uint8_t *message; /* from wb_payload_new() */
    size_t payload_bytes;
    uint64_t written;
} wb_fragmenter;

/* The fragmenter must be zeroed. Close it after a failure too. */
wb_status wb_fragmenter_open(wb_fragmenter *fragmenter, const wb_spec *spec, wb_rtps_sink sink,
                             wb_error *error);
void wb_fragmenter_close(wb_fragmenter *fragmenter);

/* Writes the message, with the next sequence number, as a KeyedSeq. */
void wb_fragmenter_write(wb_fragmenter *fragmenter, int64_t now_ns);

/* The reader at `index`. Its datagrams go to the port `index + 1`. */
wb_rtps_guid wb_fragmenter_reader(uint32_t index);

#endif
