#include "runner/agent.h"

#include "codec/build.h"
#include "codec/host.h"
#include "runner/child.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define ABORT_GRACE_NS (300 * WB_MS)
#define CLOSE_GRACE_NS (5 * WB_SECOND)

typedef struct agent {
    wb_channel controller;
    wb_topology *topology;
    wb_child child;
    int signals;
    bool launched; /* on another host, where nothing but silence shows that the link is gone */
    bool over;
    int silent_ticks;
} agent;

static void tell(agent *self, json_t *message)
{
    self->over |= !wb_channel_send(&self->controller, message);
}

static json_t *describe_placement(const agent *self, wb_role role)
{
    const wb_placement *placement = &self->child.placement;
    json_t *described =
        json_pack("{s[ss] s[ii] sb ss}", "cpus", placement->cpus[0], placement->cpus[1],
                  "cpu_counts", placement->cpu_count[0], placement->cpu_count[1], "overlaps",
                  placement->overlaps, "relation", placement->relation);
    wb_error refusal;
    if (wb_placement_check_spinning(self->topology, placement, false, role, &refusal) != WB_OK) {
        wb_json_set_text(described, "one_spinner_refused", refusal.text);
    }
    if (wb_placement_check_spinning(self->topology, placement, !self->launched, role, &refusal) !=
        WB_OK) {
        wb_json_set_text(described, "spinning_refused", refusal.text);
    }
    return described;
}

static int integer_or(const json_t *message, const char *key, int absent)
{
    const json_t *value = json_object_get(message, key);
    return json_is_integer(value) ? (int)json_integer_value(value) : absent;
}

static wb_status place(agent *self, const json_t *order, wb_error *error)
{
    const wb_placement_request request = {.cpus = json_string_value(json_object_get(order, "cpus")),
                                          .numa_node = integer_or(order, "numa_node", -1),
                                          .rt_priority = integer_or(order, "rt_priority", 0)};
    self->launched = wb_json_bool(order, "launched");
    if (self->topology == NULL) {
        WB_TRY(wb_topology_load(&self->topology, error));
    }
    WB_TRY(wb_placement_choose(self->topology, &request, &self->child.placement, error));
    self->child.topology = self->topology;
    const wb_role role = wb_json_bool(order, "responder") ? WB_RESPONDER : WB_INITIATOR;
    tell(self, json_pack("{ss so so so so so}", "type", "placed", "host", wb_host_describe(),
                         "build", wb_build_describe(), "transports", wb_registry_names(),
                         "placement", describe_placement(self, role), "temporary",
                         wb_json_string(self->child.temporary)));
    return WB_OK;
}

/* Every "start" is answered by exactly one "ended". */
static void start(agent *self, const json_t *order)
{
    wb_error error;
    const wb_status status = self->child.topology != NULL
                                 ? wb_child_start(&self->child, order, &error)
                                 : wb_fail(&error, WB_FAILED, "the agent has not been placed");
    if (status != WB_OK) {
        tell(self, wb_message_error(status, &error));
        tell(self, wb_message_new("ended"));
    }
}

static void obey(agent *self, json_t *order)
{
    wb_child *child = &self->child;
    if (wb_message_is(order, "place")) {
        wb_error error;
        const wb_status status = place(self, order, &error);
        if (status != WB_OK) {
            tell(self, wb_message_error(status, &error));
        }
    } else if (child->pid == 0) {
        if (wb_message_is(order, "start")) {
            start(self, order);
        }
    } else if (wb_message_is(order, "finish")) {
        wb_child_finish(child);
    } else if (wb_message_is(order, "stop")) {
        tell(self,
             wb_child_stop(child, wb_json_bool(order, "abort") ? ABORT_GRACE_NS : CLOSE_GRACE_NS));
    } else if (!wb_message_is(order, "beat")) {
        wb_channel_send(&child->channel, json_incref(order));
    }
}

static void hear_controller(agent *self)
{
    self->over |= !wb_channel_fill(&self->controller);
    self->silent_ticks = 0;
    json_t *order;
    while (!self->over && (order = wb_channel_next(&self->controller)) != NULL) {
        obey(self, order);
        json_decref(order);
    }
}

static void hear_worker(agent *self)
{
    const bool open = wb_channel_fill(&self->child.channel);
    json_t *message;
    while ((message = wb_channel_next(&self->child.channel)) != NULL) {
        tell(self, message);
    }
    if (!open) {
        tell(self, wb_child_stop(&self->child, ABORT_GRACE_NS));
    }
}

static void hear_signal(agent *self)
{
    struct signalfd_siginfo signal;
    if (read(self->signals, &signal, sizeof signal) == sizeof signal) {
        self->over |= signal.ssi_signo != SIGCHLD;
    }
}

static void tick(agent *self)
{
    const bool forsaken = ++self->silent_ticks > WB_SILENCE_SECONDS;
    self->over |= forsaken && self->launched;
    if (self->child.pid == 0 || self->over) {
        return;
    }
    if (forsaken) {
        wb_error error;
        wb_error_set(&error, "the controller was stopped, or silent for %d s", WB_SILENCE_SECONDS);
        json_t *ended = wb_child_stop(&self->child, ABORT_GRACE_NS);
        tell(self, wb_message_error(WB_FAILED, &error));
        tell(self, ended);
    } else if (wb_child_has_ended(&self->child) || wb_child_is_hung(&self->child)) {
        tell(self, wb_child_stop(&self->child, 0));
    } else {
        tell(self, wb_message_new("beat"));
    }
}

/* Limits count in ticks, so that time in which this process did not run is held against nobody. */
static void serve(agent *self)
{
    int64_t tick_at = wb_now_ns() + WB_SECOND;
    while (!self->over) {
        struct pollfd inputs[] = {
            {.fd = self->child.pid != 0 ? self->child.channel.in : -1, .events = POLLIN},
            {.fd = self->controller.in, .events = POLLIN},
            {.fd = self->signals, .events = POLLIN}};
        const int64_t left_ns = tick_at - wb_now_ns();
        poll(inputs, WB_COUNT(inputs), (int)(WB_MAX(left_ns, 0) / WB_MS) + 1);
        if (inputs[0].revents != 0) {
            hear_worker(self);
        }
        if (inputs[1].revents != 0) {
            hear_controller(self);
        }
        if (inputs[2].revents != 0) {
            hear_signal(self);
        }
        if (wb_now_ns() >= tick_at) {
            tick(self);
            tick_at = wb_now_ns() + WB_SECOND;
        }
    }
}

static wb_status take_signals(agent *self, wb_error *error)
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
    self->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    return self->signals >= 0 ? WB_OK : wb_fail_errno(error, WB_FAILED, "cannot take signals");
}

wb_status wb_agent_serve(wb_error *error)
{
    const char *temporary = getenv("TMPDIR");
    agent self = {.controller = {.in = STDIN_FILENO, .out = STDOUT_FILENO},
                  .child.temporary =
                      temporary != NULL && temporary[0] != '\0' ? temporary : "/tmp"};
    char address[WB_ADDRESS_MAX];
    WB_TRY(take_signals(&self, error));
    WB_TRY(wb_shared_create(sizeof(wb_watch), &self.child.watch, address, error));

    /* The line feed ends a banner that lacks one. */
    self.over = write(STDOUT_FILENO, "\n", 1) != 1;
    tell(&self, json_pack("{ss si so}", "type", "hello", "protocol", WB_PROTOCOL, "build",
                          wb_build_describe()));
    serve(&self);

    if (self.child.pid != 0) {
        json_decref(wb_child_stop(&self.child, ABORT_GRACE_NS));
    }
    if (self.topology != NULL) {
        wb_topology_free(self.topology);
    }
    wb_shared_release(&self.child.watch);
    wb_channel_free(&self.controller);
    close(self.signals);
    return WB_OK;
}
