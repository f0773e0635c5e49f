/* The inside of a probe: its sockets, and the packets that it exchanges over them. */
#ifndef WB_MEASURE_PROBE_WIRE_H
#define WB_MEASURE_PROBE_WIRE_H

#include "measure/worker_context.h"
#include "transport/socket/socket.h"

enum {
    WB_PROBE_PACKET_MAX = 16384,
    WB_PROBE_TRAIN_BYTES = 1200, /* of each packet; every IPv6 path takes that */
    WB_PROBE_TRAIN_MAX = 2048,
    WB_PROBE_HOST_MAX = 46
};

typedef enum wb_probe_kind {
    WB_PROBE_ANSWER, /* has the number of its question */
    WB_PROBE_CALL,   /* the answer is followed by the address that the call came from */
    WB_PROBE_TIME,   /* the answer has the time, and is as long as the question */
    WB_PROBE_TRAIN,  /* asks for `value` wagons, and gets no other answer */
    WB_PROBE_WAGON,  /* of the train with this number */
    WB_PROBE_GAP     /* the answer is the time between two wagons of the train `value` */
} wb_probe_kind;

typedef struct wb_probe_packet {
    wb_probe_kind kind;
    uint32_t bytes; /* with its padding */
    uint64_t number;
    uint64_t value;
} wb_probe_packet;

/* Each direction has sockets of its own, so that neither opens a firewall for the other. */
typedef enum wb_probe_way {
    WB_UDP_OUT,
    WB_UDP_IN,
    WB_TCP_OUT,
    WB_TCP_IN,
    WB_PROBE_WAYS
} wb_probe_way;

typedef struct wb_probe_line {
    int fd; /* -1 while there is none */
    bool stream;
    bool heard;   /* the other end's packets arrive here */
    bool refused; /* a stream that must connect anew */
    wb_address peer;
    size_t filled; /* of a stream's packet */
    uint8_t bytes[WB_PROBE_PACKET_MAX];
} wb_probe_line;

typedef struct wb_probe {
    wb_worker_context *context;
    uint64_t token; /* starts each packet; no other is answered */
    wb_address local;
    int listener;
    wb_probe_line lines[WB_PROBE_WAYS];
    char own_host[2][WB_PROBE_HOST_MAX]; /* by wb_role */
    char seen_as[WB_PROBE_HOST_MAX];     /* this end, by the other */

    uint64_t asked;         /* the number of the latest question */
    wb_probe_packet answer; /* the latest, and when it came */
    int64_t answered_ns;
    int64_t active_ns;

    uint64_t train;
    size_t wagons;
    int64_t wagon_ns[WB_PROBE_TRAIN_MAX];
    uint8_t outgoing[WB_PROBE_PACKET_MAX];
} wb_probe;

/* False when there is no room. */
bool wb_probe_send(wb_probe *self, const wb_probe_line *line, wb_probe_packet packet);
void wb_probe_send_train(wb_probe *self, const wb_probe_line *line, uint64_t train, size_t wagons);

/* The usual time between two of that train's later wagons here; 0 when too few arrived. */
int64_t wb_probe_gap_ns(const wb_probe *self, uint64_t train);

/* Handles what arrives, waiting at most `timeout_ns` for that. Fails when told to stop. */
wb_status wb_probe_listen(wb_probe *self, int64_t timeout_ns);

/* Without port and scope. */
void wb_probe_host_of(const wb_address *address, char host[WB_PROBE_HOST_MAX]);

/* Measures over a line that was heard. */
wb_status wb_probe_survey(wb_probe *probe, const wb_probe_line *line, int64_t trip_ns,
                          wb_network *network, wb_clock_reading *clock);

#endif
