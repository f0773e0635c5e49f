/* The plugin ABI of wirebench. pubsub.h adds an optional second table.
 *
 * A transport is one constant table of operations on a duplex endpoint. A plugin is a shared
 * object NAME.so that exports its table as `wirebench_transport`; built-in transports use the same
 * table. The harness owns sequence numbers, timestamps, pacing and loss counts.
 *
 * One round makes a pair of endpoints, each in a fresh, pinned process:
 *
 *   open responder, open initiator, connect both, poll ready on both,
 *   traffic, describe both, close initiator, close responder
 *
 * Under WB_PATTERN_SEND both endpoints live in one thread. An endpoint is only ever called from
 * one thread. Structs grow at their end only, and carry their size where the other side needs it.
 */
#ifndef WIREBENCH_TRANSPORT_H
#define WIREBENCH_TRANSPORT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WB_ABI_VERSION 1

#define WB_ADDRESS_MAX 256 /* bytes of an address, with its terminator */
#define WB_ERROR_MAX 512
#define WB_MIN_PAYLOAD_BYTES 16

/* Every status after WB_AGAIN comes with its cause in a wb_error. */
typedef enum wb_status {
    WB_OK = 0,
    WB_AGAIN = 1,      /* not now: nothing has arrived, or the far end is behind. No error */
    WB_FAILED = 2,     /* the point fails */
    WB_BAD_INPUT = 3,  /* the user asked for something wrong */
    WB_UNSUPPORTED = 4 /* cannot be done with these settings: the point is skipped */
} wb_status;

typedef struct wb_error {
    char text[WB_ERROR_MAX];
} wb_error;

typedef enum wb_role {
    WB_INITIATOR = 0, /* pings, or sends the stream */
    WB_RESPONDER = 1  /* echoes, or receives the stream */
} wb_role;

typedef enum wb_pattern {
    WB_PATTERN_SEND = 0,  /* both ends in one thread, so no operation may wait for the other */
    WB_PATTERN_RTT = 1,   /* messages go both ways */
    WB_PATTERN_STREAM = 2 /* one way; only 16-byte acknowledgements come back */
} wb_pattern;

/* The harness does spin, yield and backoff itself, around receive() with a timeout of 0. */
typedef enum wb_wait {
    WB_WAIT_SPIN = 0,
    WB_WAIT_YIELD = 1,
    WB_WAIT_BACKOFF = 2,
    WB_WAIT_BLOCK = 3
} wb_wait;

/* What carries the bytes. It chooses the floor that the transport is shown beside. */
typedef enum wb_medium {
    WB_MEDIUM_UDP = 0,
    WB_MEDIUM_UNIX_DATAGRAM = 1,
    WB_MEDIUM_TCP = 2,
    WB_MEDIUM_UNIX_STREAM = 3,
    WB_MEDIUM_MEMORY = 4,
    WB_MEDIUM_NONE = 5 /* no far end: an endpoint receives what it sent itself */
} wb_medium;

enum wb_flag {
    WB_OWN_THREADS = 1 << 0,   /* runs threads of its own, which a spinner would starve */
    WB_CROSSES_HOSTS = 1 << 1, /* the ends may be on two hosts */
    WB_CAN_BLOCK = 1 << 2,     /* receive() sleeps when given a timeout */
    WB_BATCHES = 1 << 3,       /* honours wb_config.batch */
    WB_KEEPS_TO_PORTS = 1 << 4 /* honours wb_config.first_port and last_port */
};

/* Behind NAT or a firewall, only one end can start the conversation. */
typedef enum wb_opening {
    WB_OPENING_EITHER = 0,
    WB_OPENING_CALLS = 1,  /* this end must send first, or connect */
    WB_OPENING_ANSWERS = 2 /* the far end must, and its port may not be the one in its address */
} wb_opening;

typedef enum wb_option_kind {
    WB_OPTION_TEXT = 0,
    WB_OPTION_CHOICE = 1, /* one of `choices`; its number is the index there */
    WB_OPTION_SIZE = 2,   /* bytes, typed as 64, 4k or 1MiB */
    WB_OPTION_NUMBER = 3  /* finite and not negative */
} wb_option_kind;

/* One `--opt name=value` that a transport takes. The harness parses and checks the value. */
typedef struct wb_option {
    const char *name;
    wb_option_kind kind;
    const char *default_text;
    const char *choices; /* "off|on" for WB_OPTION_CHOICE, else NULL */
    const char *help;
} wb_option;

typedef struct wb_option_value {
    const char *text;
    double number;
} wb_option_value;

/* The config, and all that it points to, outlives the endpoint. */
typedef struct wb_config {
    uint32_t struct_size;
    wb_role role;
    wb_pattern pattern;
    wb_wait wait;
    uint32_t batch;           /* messages that send() may hold back until flush(); 1 means none */
    size_t max_payload_bytes; /* messages are WB_MIN_PAYLOAD_BYTES to this long */
    const char *run_id;       /* [a-z0-9_]; the same at both ends, and unique to this pair */
    const char *scratch_dir;  /* private folder for socket files and the like; removed for you */
    const char *local_host;   /* IP address to bind, or NULL: stay on loopback */
    const char *peer_host;    /* the far end's IP address, or NULL with local_host */
    const wb_option_value *options; /* one for each of the table's options, in that order */
    wb_error *error;                /* where every operation on this endpoint leaves its cause */
    const char *service_address;    /* of this host's service, or NULL; see service.h */
    /* Every IP socket binds a port in this range, which a firewall lets through. 0 for any. */
    uint16_t first_port;
    uint16_t last_port;
    wb_opening opening; /* for TCP if the table's medium is a stream, else for UDP */
    double rate_hz;     /* of a pair that is paced; else 0 */
} wb_config;

typedef struct wb_message {
    const void *bytes; /* need not be aligned */
    size_t length;
} wb_message;

/* What depends on the options or on the host. It arrives filled in from the table. */
typedef struct wb_traits {
    wb_medium medium;
    /* How many of the largest messages this end can hold unread without losing one. The harness
     * keeps a stream within that. 0, the default, means that send() pushes back by itself. */
    uint32_t window_messages;
    /* How long the spinning receiver of an unpaced stream keeps away once it has caught up. A ring
     * is fastest when its reader does not poll the cache line being written. The default is 0. */
    uint32_t lag_ns;
} wb_traits;

/* Keys are lower_case, with the unit in the name. All text is copied. */
typedef struct wb_describer {
    void *context;
    /* Settings in force. They should be the same in every round, so no ports and no ids. A text
     * whose key is "warning_KIND" is no setting, but a warning of that kind for the user. */
    void (*text)(void *context, const char *key, const char *value);
    void (*number)(void *context, const char *key, int64_t value);
    /* Events since open(), added up over ends and rounds. "kernel_drops", with the setting
     * "receive_buffer_bytes", lets the harness explain a loss. */
    void (*counter)(void *context, const char *key, uint64_t value);
} wb_describer;

struct wb_node_config;
struct wb_service;

typedef struct wb_transport {
    uint32_t abi_version; /* WB_ABI_VERSION */
    uint32_t struct_size; /* sizeof(wb_transport) */
    const char *name;     /* [a-z0-9_], at most 31 characters */
    const char *summary;  /* one line */
    uint32_t flags;       /* of enum wb_flag */
    wb_medium medium;
    size_t max_payload_bytes;
    const char *limit_name;     /* optional: completes "over the ", as "60 KiB datagram cap" */
    const char *no_send_reason; /* optional: why the `send` bench would not time the real work */
    const char *wire_protocol;  /* optional: transports that share one can be paired */
    const wb_option *options;
    size_t option_count;

    /* Makes an endpoint and writes its address. After a failure, close() is not called. */
    wb_status (*open)(const wb_config *config, void **endpoint, char address[WB_ADDRESS_MAX]);
    /* Starts joining the other end's address, without waiting for that end. */
    wb_status (*connect)(void *endpoint, const char *address);
    /* Optional. WB_AGAIN until messages can flow. It is still called after it has said WB_OK,
     * until the other end has said so too. */
    wb_status (*ready)(void *endpoint);

    /* Takes the whole message or, with WB_AGAIN, none of it. The bytes are the caller's again on
     * return. Under WB_WAIT_BLOCK it may sleep up to about 100 ms for room. */
    wb_status (*send)(void *endpoint, const void *bytes, size_t length);
    /* Optional, as a pair: lends the real slot for `length` bytes, then hands it over. */
    wb_status (*claim)(void *endpoint, size_t length, void **bytes);
    wb_status (*commit)(void *endpoint);
    /* Optional. Pushes out what send() held back; WB_AGAIN while some is left. The harness calls
     * it before it waits for an answer. */
    wb_status (*flush)(void *endpoint);

    /* Lends the next whole message, or says WB_AGAIN, which it may do before the timeout is over.
     * A timeout of 0 never blocks; others are only given under WB_WAIT_BLOCK, and never spin.
     * The loan stays good across send(), claim() and commit(), and ends with release(). */
    wb_status (*receive)(void *endpoint, wb_message *message, int64_t timeout_ns);
    /* Optional. Without it, a loan ends at the next receive(). */
    void (*release)(void *endpoint);

    /* Optional. Drives acknowledgements and timers without blocking, and loses no message; WB_AGAIN
     * while anything sent is unacknowledged. Called while retrying a send and while draining.
     * receive() must drive the same work, since an end that only waits calls nothing else. */
    wb_status (*progress)(void *endpoint);
    /* Optional. Called once, after open(). */
    void (*traits)(void *endpoint, wb_traits *traits);
    /* Optional. */
    void (*describe)(void *endpoint, const wb_describer *describer);
    void (*close)(void *endpoint);

    const struct wb_pubsub *pubsub; /* optional; see pubsub.h */
    /* Optional. Describes the daemon that the ends need; see service.h. `graph` is NULL for a pair.
     * It may refuse the config, as open() may. */
    wb_status (*service)(const wb_config *config, const struct wb_node_config *graph,
                         struct wb_service *service);
    /* Optional. A descriptor that poll() finds readable whenever receive(), having said WB_AGAIN,
     * has more to do. Called once the endpoint is ready. It lets a node with many pairs sleep. */
    int (*descriptor)(void *endpoint);
    /* Optional: why the medium's floor is no lower bound, as when the kernel is bypassed. */
    const char *no_floor_reason;
} wb_transport;

/* What a plugin defines. */
extern __attribute__((visibility("default"))) const wb_transport wirebench_transport;

#ifdef __cplusplus
}
#endif

#endif
