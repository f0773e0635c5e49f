#include "agent/agent.h"

#include "agent/child.h"
#include "base/clock.h"
#include "codec/build.h"
#include "codec/host.h"
#include "host/realtime.h"
#include "host/sysfs.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define ABORT_GRACE_NS (300 * WB_MS)
#define CLOSE_GRACE_NS (5 * WB_SECOND)

typedef struct agent {
    wb_channel controller;
    wb_site site;
    int signals;
    bool far; /* on another host, where nothing but silence shows that the link is gone */
    bool over;
    int silent_ticks;
    size_t working;
    size_t used; /* no worker has had this number, or a higher one */
    wb_child children[WB_MAX_WORKERS];
} agent;

static void tell(agent *self, wb_control message)
{
    self->over = self->over || !wb_channel_send(&self->controller, &message);
}

static const char *spinning_refusal(const agent *self, wb_pool *pool, bool both_ends)
{
    wb_error refusal;
    return wb_placement_check_spinning(self->site.topology, &self->site.placement, both_ends,
                                       self->far ? WB_RESPONDER : WB_INITIATOR, &refusal) != WB_OK
               ? wb_pool_text(pool, "%s", refusal.text)
               : "";
}

static wb_status place(agent *self, wb_pool *pool, const wb_control *order, wb_error *error)
{
    const wb_placement_request request = wb_spec_placement(&order->where);
    const wb_placement *chosen = &self->site.placement;
    self->far = order->far;
    if (self->site.topology == NULL) {
        WB_TRY(wb_topology_load(&self->site.topology, error));
    }
    WB_TRY(wb_placement_choose(self->site.topology, &request, &self->site.placement, error));
    wb_host_placement placement = {.cpus = {(const char *[]){chosen->cpus[0], chosen->cpus[1]}, 2},
                                   .cpu_counts = {chosen->cpu_count[0], chosen->cpu_count[1]},
                                   .overlaps = chosen->overlaps,
                                   .graph_cpus = chosen->graph_cpus,
                                   .relation = chosen->relation,
                                   .one_spinner_refused = spinning_refusal(self, pool, false),
                                   .spinning_refused = spinning_refusal(self, pool, !self->far)};
    unsigned cpus[WB_MAX_NODES];
    const size_t cpu_count = wb_placement_spread(self->site.topology, chosen, cpus, WB_MAX_NODES);
    for (size_t at = 0; at < cpu_count; at++) {
        wb_texts_add(pool, &placement.each_graph_cpu, wb_pool_text(pool, "%u", cpus[at]));
    }
    const wb_sysfs_value boot_id = wb_sysfs_read("", "/proc/sys/kernel/random/boot_id");
    wb_control placed = {.type = WB_CONTROL_PLACED,
                         .host = wb_host_describe(pool),
                         .build = wb_build_describe(pool),
                         .transports = wb_registry_names(pool),
                         .placement = &placement,
                         .temporary = wb_job_temporary(),
                         .boot_id = boot_id.text,
                         .spinning_warnings.pool = pool};
    if (request.rt_priority > 0) {
        wb_rt_throttling_warn("", &placed.spinning_warnings);
    }
    tell(self, placed);
    return WB_OK;
}

/* Every "start" is answered by exactly one "ended". */
static void start(agent *self, const wb_control *order)
{
    wb_child *child = &self->children[order->worker];
    wb_error error;
    const wb_status status = self->site.topology != NULL
                                 ? wb_child_start(child, &self->site, order, &error)
                                 : wb_fail(&error, WB_FAILED, "the agent has not been placed");
    if (status != WB_OK) {
        tell(self, wb_control_error(order->worker, status, &error));
        tell(self, (wb_control){.type = WB_CONTROL_ENDED, .worker = order->worker});
        return;
    }
    self->working++;
    self->used = WB_MAX(self->used, order->worker + 1);
    wb_channel_relay(&self->controller, &child->channel);
}

static void obey(agent *self, wb_pool *pool, const wb_control *order)
{
    wb_child *child = &self->children[order->worker];
    if (order->type == WB_CONTROL_PLACE) {
        wb_error error;
        const wb_status status = place(self, pool, order, &error);
        if (status != WB_OK) {
            tell(self, wb_control_error(0, status, &error));
        }
    } else if (order->type == WB_CONTROL_CLOCK) {
        tell(self, (wb_control){.type = WB_CONTROL_CLOCK, .time_ns = wb_now_ns()});
    } else if (child->pid == 0) {
        if (order->type == WB_CONTROL_START) {
            start(self, order);
        }
    } else if (order->type == WB_CONTROL_STOP) {
        if (order->abort) {
            wb_child_dismiss(child, ABORT_GRACE_NS);
        } else {
            wb_child_let_close(child, CLOSE_GRACE_NS);
        }
    } else if (order->type != WB_CONTROL_BEAT) {
        if (order->type == WB_CONTROL_FINISH) {
            wb_child_finish(child);
        } else if (order->type == WB_CONTROL_INTERRUPT) {
            wb_child_interrupt(child);
        }
        wb_channel_relay(&self->controller, &child->channel);
    }
}

static void hear_controller(agent *self)
{
    self->over |= !wb_channel_fill(&self->controller);
    self->silent_ticks = 0;
    wb_pool *pool = wb_pool_new();
    wb_control order;
    while (!self->over && wb_channel_next(&self->controller, pool, &order)) {
        if (order.worker < WB_MAX_WORKERS) {
            obey(self, pool, &order);
        }
    }
    wb_pool_free(pool);
}

static void hear_worker(agent *self, wb_child *child)
{
    const bool open = wb_channel_fill(&child->channel);
    while (wb_channel_next_line(&child->channel)) {
        self->over = self->over || !wb_channel_relay(&child->channel, &self->controller);
    }
    if (!open) {
        wb_child_dismiss(child, ABORT_GRACE_NS);
    }
}

static void hear_signals(agent *self)
{
    struct signalfd_siginfo signal;
    while (read(self->signals, &signal, sizeof signal) == sizeof signal) {
        self->over |= signal.ssi_signo != SIGCHLD;
    }
}

/* Dismissing a worker closes its channel, so what it sent before it ended is read first. */
static bool has_last_words(const wb_child *child)
{
    return poll(&(struct pollfd){.fd = child->channel.in, .events = POLLIN}, 1, 0) > 0;
}

static void tick(agent *self)
{
    const bool forsaken = ++self->silent_ticks > WB_SILENCE_SECONDS;
    self->over |= forsaken && self->far;
    for (uint32_t worker = 0; worker < self->used; worker++) {
        wb_child *child = &self->children[worker];
        if (child->pid == 0 || child->kill_at_ns != 0) {
            continue;
        }
        if (forsaken) {
            wb_error error;
            wb_error_set(&error, "the controller was stopped, or silent for %d s",
                         WB_SILENCE_SECONDS);
            tell(self, wb_control_error(worker, WB_FAILED, &error));
            wb_child_dismiss(child, ABORT_GRACE_NS);
        } else if (wb_child_has_ended(child) ? !has_last_words(child) : wb_child_is_hung(child)) {
            wb_child_dismiss(child, 0);
        }
    }
    if (self->working > 0) {
        tell(self, (wb_control){.type = WB_CONTROL_BEAT});
    }
}

/* Removes the dismissed workers that have ended or had their time. Gives when the next is due. */
static int64_t remove_workers(agent *self)
{
    int64_t next_ns = INT64_MAX;
    for (uint32_t worker = 0; worker < self->used; worker++) {
        wb_child *child = &self->children[worker];
        if (child->pid != 0 && self->over) {
            wb_child_dismiss(child, ABORT_GRACE_NS);
        }
        if (child->kill_at_ns == 0) {
            continue;
        }
        if (!wb_child_has_ended(child) && !wb_child_is_overdue(child)) {
            next_ns = WB_MIN(next_ns, child->kill_at_ns);
            continue;
        }
        wb_error crash;
        wb_control ended = wb_child_remove(child, &crash);
        ended.worker = worker;
        self->working--;
        tell(self, ended);
    }
    return next_ns;
}

/* Limits count in ticks, so that they do not run while the machine is suspended. */
static void serve(agent *self)
{
    struct pollfd inputs[WB_MAX_WORKERS + 2];
    int64_t tick_at = wb_now_ns() + WB_SECOND;
    for (int64_t due_at = remove_workers(self); !self->over || self->working > 0;
         due_at = remove_workers(self)) {
        const size_t count = self->used;
        for (size_t at = 0; at < count; at++) {
            const wb_child *child = &self->children[at];
            inputs[at] = (struct pollfd){child->pid != 0 ? child->channel.in : -1, POLLIN, 0};
        }
        inputs[count] = (struct pollfd){self->over ? -1 : self->controller.in, POLLIN, 0};
        inputs[count + 1] = (struct pollfd){self->signals, POLLIN, 0};
        const int64_t left_ns = WB_MIN(tick_at, due_at) - wb_now_ns();
        poll(inputs, count + 2, (int)(WB_MAX(left_ns, 0) / WB_MS) + 1);
        for (size_t at = 0; at < count; at++) {
            if (inputs[at].revents != 0) {
                hear_worker(self, &self->children[at]);
            }
        }
        if (inputs[count].revents != 0) {
            hear_controller(self);
        }
        if (inputs[count + 1].revents != 0) {
            hear_signals(self);
        }
        if (wb_now_ns() >= tick_at) {
            tick(self);
            tick_at = wb_now_ns() + WB_SECOND;
        }
    }
}

/* Gives a descriptor that they are read from, or -1. */
static int take_signals(void)
{
    /* The terminal's signals are for the controller, which then ends the run in good order. */
    if (!isatty(STDIN_FILENO)) {
        setpgid(0, 0);
        signal(SIGINT, SIG_IGN);
        signal(SIGTTOU, SIG_IGN);
    }
    signal(SIGCHLD, SIG_DFL);
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGCHLD);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGHUP);
    sigprocmask(SIG_BLOCK, &taken, NULL);
    return signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
}

wb_status wb_agent_serve(wb_error *error)
{
    const int signals = take_signals();
    agent *self = signals >= 0 ? calloc(1, sizeof *self) : NULL;
    if (self == NULL) {
        return wb_fail_errno(error, WB_FAILED, "cannot start an agent");
    }
    self->signals = signals;
    self->controller = (wb_channel){.in = STDIN_FILENO, .out = STDOUT_FILENO};
    /* Each worker takes two descriptors here, and one or more at each of its peers. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = WB_MAX(files.rlim_cur, WB_MIN(files.rlim_max, 8 * WB_MAX_WORKERS));
    setrlimit(RLIMIT_NOFILE, &files);

    /* The line feed ends a banner that lacks one. */
    self->over = write(STDOUT_FILENO, "\n", 1) != 1;
    wb_pool *pool = wb_pool_new();
    tell(self, (wb_control){.type = WB_CONTROL_HELLO,
                            .protocol = WB_PROTOCOL,
                            .level = WB_PROTOCOL_LEVEL,
                            .build = wb_build_describe(pool)});
    wb_pool_free(pool);
    serve(self);

    if (self->site.topology != NULL) {
        wb_topology_free(self->site.topology);
    }
    wb_channel_free(&self->controller);
    close(signals);
    free(self);
    return WB_OK;
}
