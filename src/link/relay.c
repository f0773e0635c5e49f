#include "link/relay.h"

#include "base/file.h"
#include "link/namespaces.h"
#include "link/ports.h"
#include "model/graph.h"

#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAST_TOLERANCE_NS 500e3
#define TOLERANCE_OF_DELAY 0.05
/* An idle CPU is slow to wake, so after a long sleep the relay wakes early and spins. It spins for
 * a tenth of its time at most, since it may share the CPU with an end. */
#define MOST_SPIN_NS (150 * WB_US)
#define SLEEP_PER_SPIN 10
#define MOST_NAP_NS (250 * WB_US)
#define SHORT_SLICE_NS (100 * WB_US)

enum { CHANNEL = 3, START_TIMEOUT_MS = 60000, STOP_TIMEOUT_MS = 5000, WRITES_PER_READ = 64 };

typedef struct wb_relay_shared {
    wb_status status;
    wb_error error;
    int namespaces[WB_MAX_HOSTS];
    _Atomic int64_t cuts_start_ns; /* 0 until it is known */
    wb_relay_record record;
} wb_relay_shared;

static void keep_off(const char *cpus)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        return;
    }
    for (char *rest = NULL; *cpus != '\0'; cpus = rest + (*rest != '\0')) {
        size_t cpu = strtoul(cpus, &rest, 10);
        const size_t last = *rest == '-' ? strtoul(rest + 1, &rest, 10) : cpu;
        for (; cpu <= last && cpu < CPU_SETSIZE; cpu++) {
            CPU_CLR(cpu, &allowed);
        }
    }
    if (CPU_COUNT(&allowed) > 0) {
        sched_setaffinity(0, sizeof allowed, &allowed);
    }
}

/* Real-time where that is allowed. Otherwise a short slice lets it go first, from Linux 6.12 on. */
static void ask_for_prompt_wakeups(int rt_priority)
{
    const struct sched_param above_the_ends = {.sched_priority = WB_MIN(rt_priority + 1, 99)};
    const struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } short_slice = {sizeof short_slice, SCHED_OTHER, .runtime_ns = SHORT_SLICE_NS};
    if (sched_setscheduler(0, SCHED_FIFO, &above_the_ends) != 0) {
        syscall(SYS_sched_setattr, 0, &short_slice, 0);
    }
    prctl(PR_SET_TIMERSLACK, 1);
}

/* Says whether any frame came in. */
static bool carry(wb_ports *ports, wb_emulator *emulator, wb_relay_shared *shared)
{
    const int64_t start_ns = atomic_load(&shared->cuts_start_ns);
    if (start_ns != 0) {
        wb_emulator_time_cuts(emulator, start_ns);
    }
    const int64_t now_ns = wb_now_ns();
    const bool heard = wb_ports_read(ports, emulator) > 0;
    wb_frame frame;
    for (int count = 0; count < WRITES_PER_READ && wb_emulator_receive(emulator, now_ns, &frame);
         count++) {
        wb_histogram_record(&shared->record.lateness, wb_now_ns() - frame.time_ns);
        shared->record.counts.relay_drops += !wb_ports_write(ports, &frame);
    }
    return heard;
}

/* Until the parent speaks or goes. No frame is due sooner than the link's least delay, so in a
 * burst the relay naps for part of that, and the sender need not wake it for each. */
WB_TIMED_LOOP static void serve(wb_ports *ports, wb_emulator *emulator, const wb_link_spec *link,
                                wb_relay_shared *shared)
{
    const wb_link_way *ways = link->ways;
    const double least_delay_ns =
        fmin(ways[0].delay_ns - ways[0].jitter_ns, ways[1].delay_ns - ways[1].jitter_ns);
    const int64_t nap_ns = WB_MIN((int64_t)least_delay_ns / 4, MOST_NAP_NS);
    struct pollfd inputs[] = {{CHANNEL, POLLIN, 0}, {ports->socket, POLLIN, 0}};
    int64_t awaited_ns = WB_NOTHING_DUE;
    int64_t spin_ns = 0;
    while (inputs[0].revents == 0) {
        const bool naps = carry(ports, emulator, shared) && nap_ns > 0;
        const int64_t due_ns = wb_emulator_next_due(emulator);
        const int64_t left_ns = WB_MIN(due_ns - wb_now_ns(), WB_SECOND);
        if (due_ns != awaited_ns) {
            awaited_ns = due_ns;
            spin_ns = WB_MIN(left_ns / SLEEP_PER_SPIN, MOST_SPIN_NS);
        }
        const int64_t sleep_ns = WB_MAX(left_ns - WB_MAX(spin_ns, 0), 0);
        const struct timespec timeout = wb_timespec(naps ? WB_MIN(sleep_ns, nap_ns) : sleep_ns);
        ppoll(inputs, naps ? 1 : 2, &timeout, NULL);
    }
    carry(ports, emulator, shared);
    shared->record.counts.relay_drops += wb_ports_overflow(ports);
}

static wb_status run(const wb_relay_config *config, wb_relay_shared *shared, wb_error *error)
{
    const wb_emulator_config *shape = &config->network;
    keep_off(config->busy_cpus);
    ask_for_prompt_wakeups(config->rt_priority); /* a user namespace takes the right away */
    WB_TRY(wb_namespaces_create(shape->host_count, shape->link.mtu, shared->namespaces, error));
    wb_ports ports;
    WB_TRY(wb_ports_open(&ports, shape->host_count, shape->link.mtu, error));
    wb_emulator *emulator = wb_emulator_new(shape, WB_PORT_HEADER_BYTES, &shared->record.counts);
    if (emulator == NULL) {
        return wb_fail_memory(error);
    }
    wb_histogram_clear(&shared->record.lateness); /* which makes it resident */
    send(CHANNEL, "", 1, MSG_NOSIGNAL);
    serve(&ports, emulator, &shape->link, shared);
    return WB_OK;
}

static void close_inherited(int fd, __attribute__((unused)) void *context)
{
    close(fd);
}

/* The relay sends one byte when it is ready, and one when it has finished or failed. */
_Noreturn static void become_relay(int channel, const wb_relay_config *config,
                                   wb_relay_shared *shared)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "wirebench-relay");
    signal(SIGINT, SIG_IGN);
    dup2(channel, CHANNEL);
    wb_visit_descriptors(CHANNEL + 1, close_inherited, NULL);
    shared->status = run(config, shared, &shared->error);
    send(CHANNEL, "", 1, MSG_NOSIGNAL);
    _exit(0);
}

static wb_status await_answer(const wb_relay *self, int timeout_ms, wb_error *error)
{
    struct pollfd input = {self->channel, POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&input, 1, timeout_ms)) != 1) {
        return wb_fail(error, WB_FAILED, "the link's relay has stopped answering");
    }
    if (recv(self->channel, &(char){0}, 1, 0) != 1) {
        return wb_fail(error, WB_FAILED, "the link's relay has ended or was killed");
    }
    *error = self->shared->error;
    return self->shared->status;
}

static void release(wb_relay *self)
{
    if (self->pid > 0) {
        kill(self->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(self->pid, NULL, 0));
    }
    if (self->channel >= 0) {
        close(self->channel);
    }
    munmap(self->shared, sizeof *self->shared);
}

wb_status wb_relay_start(wb_relay *self, const wb_relay_config *config, wb_error *error)
{
    *self = (wb_relay){.shared = mmap(NULL, sizeof *self->shared, PROT_READ | PROT_WRITE,
                                      MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    if (self->shared == MAP_FAILED) {
        return wb_fail_memory(error);
    }
    int ends[2] = {-1, -1};
    self->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (self->pid == 0) {
        become_relay(ends[1], config, self->shared);
    }
    wb_status status =
        self->pid > 0 ? WB_OK : wb_fail_errno(error, WB_FAILED, "cannot start the link's relay");
    self->channel = ends[0];
    if (ends[1] >= 0) {
        close(ends[1]);
    }
    status = status == WB_OK ? await_answer(self, START_TIMEOUT_MS, error) : status;
    if (status != WB_OK) {
        release(self);
    }
    return status;
}

wb_label wb_relay_namespace(const wb_relay *self, size_t host)
{
    wb_label name;
    snprintf(name.text, sizeof name.text, "%d/fd/%d", self->pid, self->shared->namespaces[host]);
    return name;
}

void wb_relay_time_cuts(wb_relay *self, int64_t start_ns)
{
    atomic_store(&self->shared->cuts_start_ns, start_ns);
}

void wb_relay_record_add(wb_relay_record *sum, const wb_relay_record *part)
{
    const wb_link_counts *counts = &part->counts;
    sum->counts.packets += counts->packets;
    sum->counts.bytes += counts->bytes;
    sum->counts.lost += counts->lost;
    sum->counts.queue_drops += counts->queue_drops;
    sum->counts.cut_drops += counts->cut_drops;
    sum->counts.relay_drops += counts->relay_drops;
    wb_histogram_add(&sum->lateness, &part->lateness);
}

wb_status wb_relay_stop(wb_relay *self, wb_relay_record *record, wb_error *error)
{
    shutdown(self->channel, SHUT_WR);
    const wb_status status = await_answer(self, STOP_TIMEOUT_MS, error);
    wb_relay_record_add(record, &self->shared->record);
    release(self);
    return status;
}

wb_link_counts wb_relay_summarise(const wb_relay_record *record)
{
    wb_link_counts counts = record->counts;
    counts.lateness_p50_ns = (double)wb_histogram_percentile(&record->lateness, 50);
    counts.lateness_p99_ns = (double)wb_histogram_percentile(&record->lateness, 99);
    counts.lateness_max_ns = (double)wb_histogram_max(&record->lateness);
    return counts;
}

double wb_relay_tolerance_ns(const wb_link_spec *link)
{
    const double delay_ns = (link->ways[WB_OUTWARD].delay_ns + link->ways[WB_INWARD].delay_ns) / 2;
    return fmax(LEAST_TOLERANCE_NS, TOLERANCE_OF_DELAY * delay_ns);
}

wb_status wb_relay_check(const wb_link_counts *counts, const wb_link_spec *link, wb_error *error)
{
    static const char remedy[] = "give the link a lower rate, or the host more free CPUs";
    if (counts->relay_drops > 0) {
        return wb_fail(error, WB_FAILED,
                       "the link's relay could not keep up, and dropped %s packets itself; %s",
                       wb_format_count(counts->relay_drops).text, remedy);
    }
    if (counts->lateness_p50_ns > wb_relay_tolerance_ns(link)) {
        return wb_fail(error, WB_FAILED,
                       "the link's relay could not keep up: half of the packets were %s late or "
                       "more; %s",
                       wb_format_ns(counts->lateness_p50_ns).text, remedy);
    }
    return WB_OK;
}
