#include "controller/agent_pool.h"

#include "base/clock.h"
#include "base/file.h"
#include "host/sysfs.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_GRACE_NS (2 * WB_SECOND)
#define EXIT_POLL_NS (200 * WB_US)
/* A round that is interrupted sooner has too little to weigh as much as the others. */
#define WORTH_KEEPING_NS (250 * WB_MS)
/* For the news to reach every node of a graph, and then for all to drain and report. */
#define CUT_LEAD_NS (300 * WB_MS)
#define CUT_GRACE_NS (5 * WB_SECOND)

/* A launcher may ask for a password, or wait in a queue. */
enum { LAUNCH_SECONDS = 120, PIPE_BYTES = 256 << 10 };

wb_status wb_agents_spawn(wb_agent_pool *self, const char *name, bool launched, char *const *words,
                          wb_error *error)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    int fault = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 ? 0 : errno;
    pid_t pid = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    /* Ctrl-C reaches a launcher too, which has to stay for the samples of the round in hand. It
     * cannot have a process group of its own, since it may ask for a password. */
    struct sigaction before;
    sigaction(SIGINT, launched ? &(struct sigaction){.sa_handler = SIG_IGN} : NULL, &before);
    fault = fault != 0 ? fault : posix_spawnp(&pid, words[0], &actions, NULL, words, environ);
    sigaction(SIGINT, &before, NULL);
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    close(output[1]);
    if (fault != 0) {
        close(input[1]);
        close(output[0]);
        const bool short_of_something = fault == EAGAIN || fault == ENOMEM || fault == EMFILE;
        return wb_fail(error, short_of_something ? WB_FAILED : WB_BAD_INPUT, "cannot start %s: %s",
                       words[0], strerror(fault));
    }
    /* Each side may write much while the other does, when a node restarts. */
    fcntl(input[1], F_SETPIPE_SZ, PIPE_BYTES);
    self->agents[self->agent_count++] = (wb_agent){.name = name,
                                                   .pid = pid,
                                                   .launched = launched,
                                                   .channel = {.in = output[0], .out = input[1]}};
    return WB_OK;
}

static void break_down(wb_agent_pool *self, const char *cause)
{
    if (!self->broken) {
        self->broken = true;
        wb_error_set(&self->cause, "%s", cause);
    }
}

void wb_agents_lose(wb_agent_pool *self, wb_agent *agent, const char *how)
{
    if (agent->lost != NULL) {
        return;
    }
    agent->lost =
        wb_pool_text(self->lasting_pool, "%s%s %s",
                     agent->launched ? "the link to the far host is lost: " : "", agent->name, how);
    close(agent->channel.out);
    agent->channel.out = -1;
    kill(agent->pid, SIGTERM);
    kill(agent->pid, SIGCONT);
    if (!agent->launched || agent->placed == NULL ||
        (agent->working > 0 && !self->outlives_far_hosts)) {
        break_down(self, agent->lost);
    } else if (self->say_lost != NULL && (self->interrupted == NULL || *self->interrupted == 0)) {
        self->say_lost(agent->lost);
    }
}

bool wb_agents_share_kernel(const wb_agent *one, const wb_agent *other)
{
    const char *boot_id = one->placed->boot_id;
    return one == other || (boot_id[0] != '\0' && strcmp(boot_id, other->placed->boot_id) == 0);
}

void wb_agents_send(wb_agent_pool *self, wb_agent *agent, const wb_control *message)
{
    if (!agent->lost && !wb_channel_send(&agent->channel, message)) {
        wb_agents_lose(self, agent, "has ended or was killed");
    }
}

void wb_agents_tell(wb_agent_pool *self, const wb_worker *worker, wb_control message)
{
    message.worker = worker->number;
    wb_agents_send(self, worker->agent, &message);
}

wb_worker *wb_agents_start_worker(wb_agent_pool *self, wb_agent *agent, const char *name,
                                  const wb_job *job)
{
    wb_worker *worker = &self->workers[self->worker_count++];
    char path[PATH_MAX];
    const bool is_here =
        (!agent->launched || wb_agents_share_kernel(agent, self->agents)) &&
        wb_job_scratch_path(job, agent->started, agent->placed->temporary, path, sizeof path);
    *worker = (wb_worker){.name = name,
                          .agent = agent,
                          .number = agent->started++,
                          .scratch_dir = is_here ? wb_pool_text(self->pool, "%s", path) : NULL};
    if (agent->lost != NULL && !self->outlives_far_hosts) {
        break_down(self, agent->lost);
    }
    agent->working++;
    agent->silent_ticks = 0;
    wb_agents_tell(self, worker, (wb_control){.type = WB_CONTROL_START, .job = *job});
    return worker;
}

static void deliver(wb_agent_pool *self, wb_agent *agent, const wb_control *message)
{
    const wb_control **place = message->type == WB_CONTROL_HELLO    ? &agent->hello
                               : message->type == WB_CONTROL_PLACED ? &agent->placed
                               : message->type == WB_CONTROL_ERROR  ? &agent->refusal
                                                                    : NULL;
    place = message->type == WB_CONTROL_CLOCK ? &agent->clock
            : agent->placed == NULL           ? place
                                              : NULL;
    for (size_t at = 0; place == NULL && at < self->worker_count; at++) {
        wb_worker *worker = &self->workers[at];
        if (worker->agent == agent && worker->number == message->worker) {
            place = &worker->mailbox[message->type];
            agent->working -= message->type == WB_CONTROL_ENDED && *place == NULL;
        }
    }
    if (place != NULL && message->type != WB_CONTROL_BEAT) {
        *place = memcpy(wb_pool_alloc(self->pool, 1, sizeof *message), message, sizeof *message);
    }
}

static void hear(wb_agent_pool *self, wb_agent *agent)
{
    const bool open = wb_channel_fill(&agent->channel);
    wb_control message;
    while (wb_channel_next(&agent->channel, self->pool, &message)) {
        agent->silent_ticks = 0;
        deliver(self, agent, &message);
    }
    if (!open) {
        wb_agents_lose(self, agent, "has ended or was killed");
    }
}

/* Limits count in ticks, so that they do not run while the machine is suspended. */
static void tick(wb_agent_pool *self)
{
    for (wb_agent *agent = self->agents; agent < self->agents + self->agent_count; agent++) {
        if (agent->hello != NULL) {
            wb_agents_send(self, agent, &(wb_control){.type = WB_CONTROL_BEAT});
        }
        const int limit =
            agent->launched && agent->placed == NULL ? LAUNCH_SECONDS : WB_SILENCE_SECONDS;
        if ((agent->working > 0 || agent->asked) && ++agent->silent_ticks > limit) {
            wb_agents_lose(self, agent, "has stopped answering");
        }
    }
    if (self->say_progress != NULL && self->round_from_ns != 0) {
        const double done_ns = (double)WB_MIN(wb_now_ns() - self->round_from_ns, self->round_ns);
        self->say_progress(done_ns / (double)WB_MAX(self->round_ns, 1));
    }
}

static void listen_once(wb_agent_pool *self)
{
    struct pollfd inputs[WB_MAX_AGENTS];
    for (size_t at = 0; at < self->agent_count; at++) {
        const wb_agent *agent = &self->agents[at];
        inputs[at] = (struct pollfd){agent->lost ? -1 : agent->channel.in, POLLIN, 0};
    }
    const int64_t left_ns = self->tick_at - wb_now_ns();
    poll(inputs, self->agent_count, left_ns > 0 ? (int)(left_ns / WB_MS) + 1 : 0);
    for (size_t at = 0; at < self->agent_count; at++) {
        if (inputs[at].revents != 0) {
            hear(self, &self->agents[at]);
        }
    }
    if (wb_now_ns() >= self->tick_at) {
        tick(self);
        self->tick_at = wb_now_ns() + WB_SECOND;
    }
}

/* After an interrupt: has the workers end their timed part, and says whether to wait for that. */
static bool winds_down(wb_agent_pool *self)
{
    const int64_t timed_ns = wb_now_ns() - self->timed_from_ns;
    if (!self->keeps_interrupted_round || self->timed_from_ns == 0 || timed_ns < WORTH_KEEPING_NS) {
        return false;
    }
    if (self->cut_ns == 0) {
        self->cut_ns = timed_ns + CUT_LEAD_NS;
        for (size_t at = 0; at < self->worker_count; at++) {
            wb_agents_tell(self, &self->workers[at],
                           (wb_control){.type = WB_CONTROL_INTERRUPT, .time_ns = self->cut_ns});
        }
    }
    return !self->broken && timed_ns < self->cut_ns + CUT_GRACE_NS;
}

static wb_status check_broken(wb_agent_pool *self, wb_error *error)
{
    /* The same signal may have ended a launcher, so it comes before a lost agent. */
    if (self->interrupted != NULL && *self->interrupted != 0 && !winds_down(self)) {
        self->broken = true;
        wb_error_set(&self->cause, "interrupted");
    }
    return self->broken ? wb_fail(error, WB_FAILED, "%s", self->cause.text) : WB_OK;
}

wb_status wb_agents_listen(wb_agent_pool *self, wb_error *error)
{
    WB_TRY(check_broken(self, error));
    listen_once(self);
    return WB_OK;
}

wb_status wb_agents_end_round(wb_agent_pool *self, wb_error *error)
{
    self->timed_from_ns = self->round_from_ns = 0;
    return self->cut_ns > 0 ? check_broken(self, error) : WB_OK;
}

void wb_agents_dismiss(wb_agent_pool *self, wb_worker *worker, bool abort)
{
    worker->dismissed = true;
    wb_agents_tell(self, worker, (wb_control){.type = WB_CONTROL_STOP, .abort = abort});
}

static wb_status check_error(const wb_control *fault, wb_error *error)
{
    if (fault == NULL) {
        return WB_OK;
    }
    const bool has_meaning = fault->status == WB_BAD_INPUT || fault->status == WB_UNSUPPORTED;
    return wb_fail(error, has_meaning ? fault->status : WB_FAILED, "%s", fault->text);
}

wb_status wb_agents_await_all(wb_agent_pool *self, wb_control_type type, wb_error *error)
{
    for (wb_agent *agent = self->agents; agent < self->agents + self->agent_count; agent++) {
        agent->asked = true;
        while ((type == WB_CONTROL_PLACED ? agent->placed : agent->hello) == NULL) {
            WB_TRY(check_broken(self, error));
            WB_TRY(check_error(agent->refusal, error));
            listen_once(self);
        }
        agent->asked = false;
    }
    return WB_OK;
}

static wb_status check_worker(const wb_worker *worker, wb_error *error)
{
    if (worker->dismissed) {
        return WB_OK;
    }
    if (worker->agent->lost != NULL) {
        return wb_fail(error, WB_FAILED, "%s", worker->agent->lost);
    }
    WB_TRY(check_error(worker->mailbox[WB_CONTROL_ERROR], error));
    return worker->mailbox[WB_CONTROL_ENDED] != NULL
               ? wb_fail(error, WB_FAILED, "%s exited before its time", worker->name)
               : WB_OK;
}

wb_status wb_agents_await(wb_agent_pool *self, const wb_worker *worker, wb_control_type type,
                          wb_error *error)
{
    while (worker->mailbox[type] == NULL && !worker->dismissed) {
        WB_TRY(check_broken(self, error));
        WB_TRY(check_worker(worker, error));
        for (size_t at = 0; at < self->worker_count; at++) {
            WB_TRY(check_worker(&self->workers[at], error));
        }
        listen_once(self);
    }
    return WB_OK;
}

static wb_status judge_end(const wb_worker *worker, wb_status status, wb_error *error)
{
    const wb_control *ended = worker->mailbox[WB_CONTROL_ENDED];
    if (ended->crash[0] != '\0' && (status == WB_OK || worker->mailbox[WB_CONTROL_ERROR] == NULL)) {
        return wb_fail(error, WB_FAILED, "%s %s", worker->name, ended->crash);
    }
    if (status == WB_OK && ended->killed) {
        return wb_fail(error, WB_FAILED, "%s hung while closing", worker->name);
    }
    return status;
}

wb_status wb_agents_stop_workers(wb_agent_pool *self, wb_status status, wb_error *error)
{
    for (size_t at = self->worker_count; at-- > 0;) {
        const wb_worker *worker = &self->workers[at];
        if (worker->mailbox[WB_CONTROL_ENDED] == NULL) {
            wb_agents_tell(self, worker,
                           (wb_control){.type = WB_CONTROL_STOP, .abort = status != WB_OK});
        }
        while (worker->mailbox[WB_CONTROL_ENDED] == NULL && !worker->agent->lost &&
               check_broken(self, error) == WB_OK) {
            listen_once(self);
        }
        if (worker->mailbox[WB_CONTROL_ENDED] != NULL) {
            status = worker->dismissed ? status : judge_end(worker, status, error);
        } else if (worker->scratch_dir != NULL) {
            /* Its agent may not be there to do it. */
            wb_texts_add(self->lasting_pool, &self->leftovers, worker->scratch_dir);
        }
        worker->agent->started = 0;
    }
    self->worker_count = 0;
    WB_TRY(check_broken(self, error));
    return status;
}

/* A launcher ignores Ctrl-C, and so does all that it starts. The children are listed first,
 * since they cannot be found once their parent has ended. */
static void signal_family(pid_t pid, int signal_number)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, pid);
    const wb_sysfs_value children = wb_sysfs_read("", path);
    kill(pid, signal_number);
    char *rest;
    for (long child = strtol(children.text, &rest, 10); child > 0;
         child = strtol(rest, &rest, 10)) {
        signal_family((pid_t)child, signal_number);
    }
}

static void reap(const wb_agent *agent, int64_t deadline)
{
    while (waitpid(agent->pid, NULL, WNOHANG) == 0) {
        if (wb_now_ns() > deadline) {
            kill(agent->pid, SIGKILL);
            waitpid(agent->pid, NULL, 0);
            return;
        }
        wb_sleep_ns(EXIT_POLL_NS);
    }
}

void wb_agents_close(wb_agent_pool *self)
{
    for (wb_agent *agent = self->agents; agent < self->agents + self->agent_count; agent++) {
        if (agent->lost == NULL) {
            close(agent->channel.out);
        }
        /* It may be asking for a password, and SIGKILL would leave the terminal without echo. */
        if (agent->launched && agent->hello == NULL) {
            signal_family(agent->pid, SIGTERM);
        }
        close(agent->channel.in);
        wb_channel_free(&agent->channel);
    }
    const int64_t deadline = wb_now_ns() + EXIT_GRACE_NS;
    for (size_t at = 0; at < self->agent_count; at++) {
        reap(&self->agents[at], deadline);
    }
    for (size_t at = 0; at < self->leftovers.count; at++) {
        wb_remove_tree(self->leftovers.items[at]);
    }
}
