/* The checks of the contract suite. */
#ifndef WB_TRANSPORT_CONTRACT_CHECKS_H
#define WB_TRANSPORT_CONTRACT_CHECKS_H

#include "transport/contract/member.h"

enum { WB_MAX_CHECKS = 32 };

typedef enum wb_check_layout {
    WB_LAYOUT_LOADER,     /* one process, which only loads the table */
    WB_LAYOUT_ONE_THREAD, /* one process with both ends */
    WB_LAYOUT_PAIR,
    WB_LAYOUT_TWO_PAIRS,
    WB_LAYOUT_GRAPH /* nodes of the publish and subscribe table; left out where there is none */
} wb_check_layout;

typedef struct wb_check {
    const char *name;
    const char *promise;
    wb_check_layout layout;
    bool essential; /* once it has failed, the checks after it could only fail the same way */
    wb_pattern pattern;
    bool blocks;
    uint32_t batch;           /* 0 for none */
    size_t max_payload_bytes; /* cut to the transport's limit */
    /* Optional. Why the check does not apply to this transport, or NULL. */
    const char *(*skip_reason)(const wb_transport *transport);
    /* Optional. What each end does once the pair has joined. */
    wb_status (*run)(wb_end *end);
    const wb_check_graph *graph;
} wb_check;

extern const wb_check wb_checks[];
extern const size_t wb_check_count;

/* Runs one end's part, from open() to close(). `end` has its transport, config and notes; a check
 * with one thread opens `other` too. WB_UNSUPPORTED when the check does not apply. */
wb_status wb_check_run(const wb_check *check, wb_end *end, wb_end *other);

#endif
