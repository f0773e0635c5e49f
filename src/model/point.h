/* A measured point and its rounds. docs/results.md defines each field. A figure that the point
 * lacks is 0, and a text "". In every struct of the model, `other` holds the keys that this release
 * does not know, so that they survive reading and writing. */
#ifndef WB_MODEL_POINT_H
#define WB_MODEL_POINT_H

#include "base/warnings.h"
#include "model/latency.h"
#include "model/link.h"
#include "model/network.h"
#include "model/spec.h"
#include "model/timeline.h"

typedef enum wb_point_status {
    WB_POINT_UNKNOWN,
    WB_POINT_OK,
    WB_POINT_SKIPPED, /* does not apply */
    WB_POINT_INVALID, /* ran, but lost or damaged messages */
    WB_POINT_FAILED   /* did not run to its end */
} wb_point_status;

#define WB_POINT_STATUS_NAMES "unknown|ok|skipped|invalid|failed"

/* The figures of one round, or those of its floor. */
typedef struct wb_figures {
    double p50_ns;
    double p99_ns;
    double p999_ns;
    double messages_per_sec;
} wb_figures;

typedef struct wb_round {
    uint64_t sent;
    uint64_t received;
    uint64_t missed_deadline;
    int64_t elapsed_ns;
    double cpu_ns;           /* of all its nodes and daemons */
    uint64_t peak_rss_bytes; /* of its largest node; a pair adds its daemon's */
    wb_figures own;
    wb_figures floor;
    wb_fields other;
} wb_round;

/* What one subscriber of a topic got, in all rounds. */
typedef struct wb_subscriber {
    const char *node;
    uint64_t received;
    uint64_t lost;
    uint64_t missed_deadline;
    double p50_ns;
    double p99_ns;
    double max_ns;
    double match_ns;
    double longest_gap_ns;
    wb_fields other;
} wb_subscriber;

/* An event of a scenario, as one topic felt it. */
typedef struct wb_event {
    int64_t at_ns;
    const char *restart; /* the node, or "" */
    const char *cut;     /* the host, or "" */
    int64_t for_ns;
    double recovery_ns; /* the median of the rounds; 0 when it did not recover in most */
    double worst_recovery_ns;
    uint64_t unrecovered_rounds;
    bool unrelated; /* it touches none of this topic's nodes */
    wb_fields other;
} wb_event;

/* Where the time of some trips went, by the kernel's timestamps. The parts add up to `trip_ns`. */
typedef struct wb_trip_parts {
    const char *trips; /* which ones: "median" or "slowest" */
    uint64_t n;        /* the trips that those were picked from */
    double trip_ns;
    double sender_ns;
    double card_ns; /* between the kernel's stamps and the cards'; 0 where no card stamps */
    double wire_ns;
    double receiver_ns;
    wb_fields other;
} wb_trip_parts;

/* A file of code in the processes that measured a plugin. */
typedef struct wb_library {
    const char *path;
    const char *sha256;
    wb_fields other;
} wb_library;

typedef struct wb_point {
    const char *id;
    wb_spec spec;
    wb_fields found;    /* the rest of its `settings`: what the transport found in force */
    const char *plugin; /* the file that its transport was loaded from */
    const char *plugin_sha256;
    wb_library *libraries; /* all but that file, so wirebench itself too */
    size_t library_count;
    const wb_network *network; /* NULL on loopback */
    wb_point_status status;
    const char *reason;
    bool unjoined;    /* its ends never found each other */
    bool interrupted; /* a signal ended it early; its figures are of the part that ran */
    uint64_t sent;
    uint64_t received;
    uint64_t lost;
    wb_fields counters;
    wb_link_counts *link; /* NULL unless it crossed an emulated link */
    wb_warnings warnings;

    /* Only a topic has these. Its `sent`, `received` and `lost` count deliveries. */
    wb_texts from; /* its publishers */
    uint64_t published;
    uint64_t unsent;
    uint64_t missed_deadline;
    wb_subscriber *subscribers;
    size_t subscriber_count;
    wb_event *events;
    size_t event_count;

    const char *timed; /* in words */
    double interval_confidence;
    double round_ns;
    wb_round *rounds;
    size_t round_count;

    wb_latency latency;
    double p50_low_ns;
    double p50_high_ns;
    double interpreter_ns; /* what a script's interpreter adds to each message */
    double clock_error_ns; /* of one-way latency across clocks */
    uint32_t timed_batch;
    uint64_t fragments;
    double ns_per_fragment;
    wb_trip_parts *trip_parts; /* under timestamps=kernel */
    size_t trip_part_count;

    /* With --timeline. The intervals follow one another from 0. The spikes are in time order. */
    int64_t interval_ns; /* longer than the spec's `timeline_ns` when intervals were merged */
    wb_interval *timeline;
    size_t interval_count;
    wb_spike *spikes;
    size_t spike_count;

    double messages_per_sec;
    double bytes_per_sec;
    double low_messages_per_sec;
    double high_messages_per_sec;

    double achieved_hz;
    bool rate_shortfall;
    int64_t lateness_p50_ns;
    int64_t lateness_p99_ns;
    int64_t lateness_max_ns;

    const char *floor_words;
    wb_figures floor;
    double floor_ratio;
    bool floor_beaten;
    bool floor_shortfall;

    double cpu_ns_per_message;
    double cpu_percent;
    int64_t cpu_throttled_ns;
    uint64_t peak_rss_bytes;
    double service_cpu_percent; /* of the daemon that `settings.service` names */
    uint64_t service_peak_rss_bytes;
    wb_fields other;
} wb_point;

/* A point of that spec, with no figures. Its id and its warnings go in `pool`. */
static inline wb_point wb_point_of(wb_pool *pool, const wb_spec *spec)
{
    return (wb_point){.id = wb_pool_text(pool, "%s", wb_spec_id(spec).text),
                      .spec = *spec,
                      .plugin = "",
                      .plugin_sha256 = "",
                      .reason = "",
                      .warnings = {.pool = pool},
                      .timed = "",
                      .latency = {.histogram = ""},
                      .floor_words = ""};
}

/* These two take NULL, for a point that is missing. */
static inline bool wb_point_is_ok(const wb_point *point)
{
    return point != NULL && point->status == WB_POINT_OK;
}

static inline bool wb_point_went_wrong(const wb_point *point)
{
    return point != NULL && point->status >= WB_POINT_INVALID;
}

/* Whether it is of `fanout` or a scenario. There loss is a figure and leaves the point ok, even
 * when nothing arrived and it has no latency. */
static inline bool wb_point_is_topic(const wb_point *point)
{
    return point->subscriber_count > 0;
}

static inline wb_label wb_point_status_name(const wb_point *point)
{
    return wb_format_choice(WB_POINT_STATUS_NAMES, point->status);
}

/* The text of its warning that other work or a quota kept its ends from running, or NULL. */
const char *wb_point_starvation(const wb_point *point);

static inline bool wb_point_was_starved(const wb_point *point)
{
    return wb_point_starvation(point) != NULL;
}

/* A point's headline figure as time per message, so that more is always worse: the inverse of
 * messages_per_sec for an unpaced stream and where there is no latency, else the median. */
typedef struct wb_cost {
    double ns;
    double low_ns;
    double high_ns;
    double floor_ns;
    bool from_throughput;
} wb_cost;

wb_cost wb_point_cost(const wb_point *point);
wb_cost wb_round_cost(const wb_round *round);

/* Whether the figure lies outside its own interval, which no measurement gives. */
bool wb_cost_was_edited(wb_cost cost);

#endif
