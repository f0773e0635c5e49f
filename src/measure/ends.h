/* The two ends of an `rtt` or `stream` round. Each fills its link's tally. */
#ifndef WB_MEASURE_ENDS_H
#define WB_MEASURE_ENDS_H

#include "measure/link.h"

/* Warms up, then runs the timed part. Loss ends it early, with the counts that show it. */
wb_status wb_measure_initiate(wb_link *link, const wb_spec *spec, wb_budget budget);

/* Echoes or counts, until the initiator is done or the worker is told to stop. With `clock`,
 * which turns this host's time into the initiator's, each message of a paced stream is a sample. */
wb_status wb_measure_respond(wb_link *link, const wb_spec *spec, wb_budget budget,
                             const wb_clock_map *clock);

/* Whichever of the two the job's role is. */
static inline wb_status wb_measure_end(wb_link *link, const wb_job *job)
{
    return job->responder ? wb_measure_respond(link, &job->spec, job->budget,
                                               wb_job_times_one_way(job) ? &job->clock : NULL)
                          : wb_measure_initiate(link, &job->spec, job->budget);
}

/* Bracket the part of a round whose CPU time counts. The second may be repeated. */
typedef struct wb_cpu_meter {
    int64_t wall_ns;
    int64_t cpu_ns;
} wb_cpu_meter;

static inline wb_cpu_meter wb_cpu_meter_start(void)
{
    return (wb_cpu_meter){wb_now_ns(), wb_clock_ns(CLOCK_PROCESS_CPUTIME_ID)};
}

static inline void wb_cpu_meter_read(wb_cpu_meter meter, wb_tally *tally)
{
    tally->cpu_ns = wb_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - meter.cpu_ns;
    tally->cpu_span_ns = wb_now_ns() - meter.wall_ns;
}

#endif
