/* What one end is to do in one round, and what it found. */
#ifndef WB_MEASURE_ROUND_H
#define WB_MEASURE_ROUND_H

#include "measure/observer.h"
#include "model/job.h"
#include "stats/histogram.h"

/* One half of a timed part, to tell whether the two agree. */
typedef struct wb_half {
    uint64_t count;
    /* Unpaced: the time that those messages took. Paced: the sum of their latencies' buckets, which
     * are logarithmic, so that a tail does not decide the mean. */
    int64_t sum;
} wb_half;

/* What one end saw of a transport, or of its floor. */
typedef struct wb_tally {
    uint64_t sent; /* timed messages, as are the next */
    uint64_t received;
    uint64_t corrupt; /* messages that were no sample, warm-up included */
    uint64_t duplicated;
    uint64_t reordered;
    uint64_t stray;
    int64_t elapsed_ns;
    int64_t cpu_ns;      /* of all this process's threads, over `cpu_span_ns` */
    int64_t cpu_span_ns; /* 0 when the CPU time says nothing of the transport */
    int64_t pacing_ns;   /* paced: from the first message's due time to the last one's leaving */
    uint64_t window;     /* of a stream: the messages that it could have in flight; 0 for any */
    wb_half halves[2];
    uint32_t timed_batch;   /* operations in one latency sample */
    wb_histogram *latency;  /* resident and empty when a loop is given the tally */
    wb_histogram *lateness; /* the same, but NULL when unpaced */
    const char *trouble;    /* optional: why the round is invalid, where the counts do not say */
    bool interrupted;

    wb_observer *observer; /* NULL without a timeline */
    wb_recorder *recorder; /* NULL too at an end that only echoes */
    bool recording;        /* there is a timeline, and the timed part has begun */
    int64_t origin_ns;     /* while recording: when the timed part began, on the host's clock */
} wb_tally;

/* Gives an empty tally its histograms. False when memory is short; free it either way. */
bool wb_tally_start(wb_tally *tally, bool paced);
void wb_tally_free(wb_tally *tally);

/* Gives it what the job's timeline needs, if there is one. `describe` and `endpoint` are the
 * transport's, or NULL. */
void wb_tally_keep_timeline(wb_tally *tally, wb_pool *pool, const wb_job *job,
                            void (*describe)(void *, const wb_describer *), void *endpoint);

/* Call just before the timed part. It does nothing without a timeline. */
void wb_tally_start_recording(wb_tally *tally);

/* Records a latency that began at `start_ns` on the host's clock. */
static inline void wb_tally_record(wb_tally *tally, int64_t start_ns, int64_t ns)
{
    wb_histogram_record(tally->latency, ns);
    if (WB_UNLIKELY(tally->recording)) {
        const int64_t t_ns = start_ns - tally->origin_ns;
        wb_observer_note_delay(tally->observer, t_ns, wb_recorder_add(tally->recorder, t_ns, ns));
    }
}

/* Forgets the messages and samples of the warm-up, but not what went wrong in it. */
void wb_tally_restart(wb_tally *tally);

/* In an unpaced loop: the messages so far, after `elapsed_ns`, are the first half. */
static inline void wb_tally_end_first_half(wb_tally *tally, int64_t elapsed_ns)
{
    tally->halves[0] = (wb_half){tally->sent, elapsed_ns};
}

/* In a paced loop: records a latency, of the second half or of the first. */
static inline void wb_tally_record_paced(wb_tally *tally, int64_t ns, bool second_half)
{
    wb_histogram_record(tally->latency, ns);
    tally->halves[second_half].count++;
    tally->halves[second_half].sum += (int64_t)wb_histogram_bucket(ns);
}

/* The typical time of a message in half 0 or 1; 0 where it has too few to tell. */
double wb_tally_half_ns(const wb_tally *tally, int half);

/* Whether every message so far has arrived intact. */
static inline bool wb_tally_is_clean(const wb_tally *tally)
{
    return tally->received == tally->sent && tally->corrupt == 0 && tally->trouble == NULL;
}

/* Gives a report the fields above, the four kinds of bad message as `counters`, and the histograms
 * that hold anything. It ends the timeline, so call it once. */
void wb_tally_describe(wb_pool *pool, const wb_tally *tally, wb_node_report *report);

#endif
