#include "judge/spike_cause.h"

#include "base/units.h"
#include "measure/link.h"

/* The most that one such event is believed to cost. A virtual machine makes both slow. */
#define MINOR_FAULT_NS (100 * WB_US)
#define INTERRUPT_NS (15 * WB_US)
/* The step of the CPUs' times in /proc/stat. */
#define TICK_NS (10 * WB_MS)
/* A shorter hold-up of a running thread may be the hardware's or the hypervisor's, unseen. */
#define SEEN_WHILE_RUNNING_NS (400 * WB_US)

enum { LEAST_INTERRUPTS = 8, MANY_WAKE_UPS = 16 };

/* What one node's windows around a spike add up to. */
typedef struct evidence {
    wb_window sum;
    int64_t missing_ns; /* in the windows without a sleep */
    int64_t asleep_ns;  /* in the others */
} evidence;

typedef struct finding {
    int rank; /* the higher, the more direct its evidence; 0 for none */
    int64_t size;
    wb_cause cause;
    const char *words; /* they follow the node's name, and `amount` follows them */
    wb_label amount;
} finding;

enum {
    BY_TRANSPORT = 1,
    BY_INTERRUPTS,
    BY_FAULTS,
    BY_SCATTERED_TIME,
    BY_REPAIR,
    BY_TIME,
    BY_QUOTA,
    BY_SIGNAL
};

static evidence gather(const wb_node_timeline *timeline, wb_stall stall)
{
    evidence found = {0};
    wb_window *sum = &found.sum;
    for (size_t at = 0; at < timeline->window_count; at++) {
        const wb_window *window = &timeline->windows[at];
        if (window->to_ns <= stall.t_ns || window->from_ns >= stall.t_ns + stall.latency_ns) {
            continue;
        }
#define ADD(name) sum->gained.name += window->gained.name;
        WB_COUNTERS(ADD)
#undef ADD
        sum->repairs += window->repairs;
        sum->sending_ns = WB_MAX(sum->sending_ns, window->sending_ns);
        sum->usual_queued_ns += window->usual_queued_ns;
        sum->usual_faults += window->usual_faults;
        sum->usual_interrupts += window->usual_interrupts;
        *(window->gained.sleeps > 0 ? &found.asleep_ns : &found.missing_ns) +=
            wb_window_missing_ns(window);
    }
    return found;
}

static finding timed(int rank, wb_cause cause, const char *words, int64_t ns)
{
    return (finding){rank, ns, cause, words, wb_format_ns((double)ns)};
}

static finding counted(int rank, wb_cause cause, const char *words, int64_t count)
{
    return (finding){rank, count, cause, words, wb_format_count((uint64_t)count)};
}

/* The interrupts beyond the usual, if they are a burst that could cause that delay; else 0. Each
 * sleep takes about one to end it. */
static int64_t burst_of(const wb_window *sum, int64_t delay_ns)
{
    const int64_t extra = sum->gained.interrupts - sum->usual_interrupts;
    return extra >= LEAST_INTERRUPTS + sum->usual_interrupts + sum->gained.sleeps &&
                   extra * INTERRUPT_NS >= delay_ns
               ? extra
               : 0;
}

/* On a busy host each wake-up waits a little. Over a long window those waits add up to half of a
 * delay, although few of them lay on its way. */
static bool waits_are_scattered(const wb_counters *gained)
{
    return gained->sleeps >= MANY_WAKE_UPS && 4 * gained->queued_ns < gained->span_ns;
}

/* Evidence that is itself a time counts when it covers half of the delay. */
static finding find_time(const wb_observed_node *node, const evidence *seen, int64_t delay_ns)
{
    const wb_counters *gained = &seen->sum.gained;
    const int64_t half_ns = delay_ns / 2;
    const int64_t queued_ns = gained->queued_ns - seen->sum.usual_queued_ns;
    if (gained->stops > 0 && seen->asleep_ns >= half_ns) {
        return timed(BY_SIGNAL, WB_CAUSE_UNKNOWN, "was stopped by a signal for", seen->asleep_ns);
    }
    if (gained->throttled_ns >= half_ns) {
        return timed(BY_QUOTA, WB_CAUSE_THROTTLED, "was in a group that its CPU quota stopped for",
                     gained->throttled_ns);
    }
    if (queued_ns >= half_ns && queued_ns >= seen->missing_ns) {
        const int rank = waits_are_scattered(gained) ? BY_SCATTERED_TIME : BY_TIME;
        return 2 * gained->other_threads_ns > queued_ns
                   ? timed(rank, WB_CAUSE_TRANSPORT,
                           "waited behind the transport's own threads for", queued_ns)
                   : timed(rank, WB_CAUSE_PREEMPTED, "was ready, but waited for a CPU for",
                           queued_ns);
    }
    /* A kernel may take both steal and interrupts out of a thread's running time. */
    if (seen->missing_ns >= half_ns) {
        const bool by_interrupts =
            !node->timeline->is_guest || burst_of(&seen->sum, delay_ns) > 0 ||
            (gained->interrupt_ns > gained->steal_ns && seen->missing_ns >= TICK_NS);
        return by_interrupts ? timed(BY_TIME, WB_CAUSE_INTERRUPTS, "lost its CPU to interrupts for",
                                     seen->missing_ns)
                             : timed(BY_TIME, WB_CAUSE_STOLEN, "lost its CPU to the hypervisor for",
                                     seen->missing_ns);
    }
    /* One step may be only the last straw of many small losses, so it proves a long delay only. */
    if (delay_ns >= TICK_NS / 2 && gained->steal_ns >= half_ns && gained->sleeps > 0) {
        return timed(BY_TIME, WB_CAUSE_STOLEN, "had a CPU that the hypervisor kept for about",
                     gained->steal_ns);
    }
    return (finding){0};
}

static finding find(const wb_observed_node *node, const evidence *seen, int64_t delay_ns)
{
    const wb_window *sum = &seen->sum;
    const wb_counters *gained = &sum->gained;
    const finding by_time = find_time(node, seen, delay_ns);
    const int64_t faults = gained->minor_faults - sum->usual_faults;
    const int64_t interrupts = burst_of(sum, delay_ns);
    if (by_time.rank > (sum->repairs > 0 ? BY_REPAIR : 0)) {
        return by_time;
    }
    if (sum->repairs > 0) {
        return counted(BY_REPAIR, WB_CAUSE_REPAIR, "sent data again; repairs:", sum->repairs);
    }
    if (gained->major_faults > 0) {
        return counted(BY_FAULTS, WB_CAUSE_PAGE_FAULT,
                       "waited for the disk; major page faults:", gained->major_faults);
    }
    if (faults > sum->usual_faults && faults * MINOR_FAULT_NS >= delay_ns) {
        return counted(BY_FAULTS, WB_CAUSE_PAGE_FAULT, "touched new memory; page faults:", faults);
    }
    if (delay_ns >= TICK_NS && gained->interrupt_ns >= delay_ns / 2 &&
        2 * gained->interrupt_ns > gained->span_ns) {
        return timed(BY_INTERRUPTS, WB_CAUSE_INTERRUPTS,
                     "had a CPU that served interrupts for about", gained->interrupt_ns);
    }
    if (interrupts > 0) {
        return counted(BY_INTERRUPTS, WB_CAUSE_INTERRUPTS,
                       "had a burst on its CPU; extra interrupts:", interrupts);
    }
    if (!node->timeline->may_sleep && seen->asleep_ns >= delay_ns / 2) {
        return timed(BY_TRANSPORT, WB_CAUSE_TRANSPORT, "slept inside the transport for",
                     seen->asleep_ns);
    }
    if (sum->sending_ns >= WB_MAX(delay_ns / 2, SEEN_WHILE_RUNNING_NS)) {
        return timed(BY_TRANSPORT, WB_CAUSE_TRANSPORT, "was in one call to send for",
                     sum->sending_ns);
    }
    return (finding){0};
}

/* Whether this node's counters would have shown a fault of the host that was so long. */
static bool would_have_seen(const wb_observed_node *node, const evidence *seen, int64_t delay_ns)
{
    const wb_node_timeline *timeline = node->timeline;
    const int64_t lost_ns = seen->sum.gained.queued_ns + seen->missing_ns;
    return !timeline->has_threads && !timeline->hides_steal &&
           2 * timeline->forgotten_ns < delay_ns && 8 * lost_ns < delay_ns &&
           (timeline->may_sleep ? timeline->reads_cpus && delay_ns >= 2 * TICK_NS
                                : delay_ns >= SEEN_WHILE_RUNNING_NS);
}

/* A node that spins never sleeps, and one that blocks wakes several times a second. */
static bool overslept(const wb_observed_node *node, const evidence *seen, int64_t delay_ns)
{
    const int64_t usual_ns =
        node->timeline->may_sleep ? 2 * seen->sum.gained.sleeps * WB_LONGEST_SLEEP_NS : 0;
    return seen->asleep_ns >= delay_ns / 2 && seen->asleep_ns > usual_ns;
}

static void set_count(wb_pool *pool, wb_fields *fields, const char *key, int64_t count)
{
    if (count > 0) {
        wb_fields_set_number(pool, fields, key, (double)count);
    }
}

static wb_fields describe(wb_pool *pool, const wb_window *sum)
{
    wb_fields fields = {0};
#define SET(name) set_count(pool, &fields, #name, sum->gained.name);
    WB_COUNTERS(SET)
#undef SET
    set_count(pool, &fields, "repairs", sum->repairs);
    set_count(pool, &fields, "sending_ns", sum->sending_ns);
    set_count(pool, &fields, "usual_queued_ns", sum->usual_queued_ns);
    set_count(pool, &fields, "usual_faults", sum->usual_faults);
    set_count(pool, &fields, "usual_interrupts", sum->usual_interrupts);
    return fields;
}

void wb_spike_explain(wb_pool *pool, const wb_spike_path *path, wb_stall stall, int64_t usual_ns,
                      wb_spike *spike)
{
    const int64_t delay_ns = WB_MAX(stall.latency_ns - usual_ns, 2);
    finding best = {0};
    bool host_is_cleared = !path->has_gaps && path->node_count > 0;
    bool all_overslept = path->node_count > 1;
    spike->node = "";
    for (const wb_observed_node *node = path->nodes; node < path->nodes + path->node_count;
         node++) {
        const evidence seen = gather(node->timeline, stall);
        const finding found = find(node, &seen, delay_ns);
        if (found.rank > best.rank || (found.rank == best.rank && found.size > best.size)) {
            best = found;
            spike->node = wb_pool_text(pool, "%s", node->name);
        }
        host_is_cleared &= would_have_seen(node, &seen, delay_ns);
        all_overslept &= overslept(node, &seen, delay_ns);
        if (seen.sum.gained.span_ns > 0) {
            wb_fields_set(
                pool, &spike->evidence,
                (wb_field){node->name, WB_FIELD_GROUP, "", .members = describe(pool, &seen.sum)});
        }
    }
    if (all_overslept && best.rank <= BY_TRANSPORT) {
        spike->cause = WB_CAUSE_UNKNOWN;
        spike->node = "";
        spike->reason = "every end slept through it, as when a container is paused";
    } else if (best.rank > 0) {
        spike->cause = best.cause;
        spike->reason = wb_pool_text(pool, "%s %s %s", spike->node, best.words, best.amount.text);
    } else if (host_is_cleared) {
        spike->cause = WB_CAUSE_TRANSPORT;
        spike->reason = "the host held up neither end, so the message was in the transport";
    } else {
        spike->cause = WB_CAUSE_UNKNOWN;
        spike->reason = "no counter accounts for it";
    }
}
