#include "runner/agents.h"

#include "base/clock.h"
#include "base/file.h"
#include "runner/job.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_GRACE_NS (2 * WB_SECOND)
#define EXIT_POLL_NS (200 * WB_US)

/* A launcher may ask for a password, or wait in a queue. */
enum { LAUNCH_SECONDS = 120, MOST_MESSAGE_TYPES = 32 };

static const char *role_name(wb_role role)
{
    return role == WB_INITIATOR ? "initiator" : "responder";
}

wb_status wb_agents_spawn(wb_agents *agents, wb_role role, char *const *words, wb_error *error)
{
    int input[2];
    int output[2];
    if (pipe2(input, O_CLOEXEC) != 0) {
        return wb_fail_errno(error, WB_FAILED, "cannot start %s", words[0]);
    }
    if (pipe2(output, O_CLOEXEC) != 0) {
        wb_error_set_errno(error, "cannot start %s", words[0]);
        close(input[0]);
        close(input[1]);
        return WB_FAILED;
    }
    wb_agent *agent = &agents->ends[role];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    const int fault = posix_spawnp(&agent->pid, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    close(output[1]);
    if (fault != 0) {
        agent->pid = 0;
        close(input[1]);
        close(output[0]);
        return wb_fail(error, fault == EAGAIN || fault == ENOMEM ? WB_FAILED : WB_BAD_INPUT,
                       "cannot start %s: %s", words[0], strerror(fault));
    }
    agent->channel = (wb_channel){.in = output[0], .out = input[1]};
    agent->mailbox = json_object();
    return WB_OK;
}

static void lose(wb_agents *agents, wb_role role, const char *how)
{
    wb_agent *agent = &agents->ends[role];
    agent->lost = true;
    if (!agents->broken) {
        agents->broken = true;
        wb_error_set(&agents->cause,
                     agent->launched ? "the link to the far host is lost: the %s's agent %s"
                                     : "the %s's agent %s",
                     role_name(role), how);
    }
}

void wb_agents_send(wb_agents *agents, wb_role role, json_t *message)
{
    wb_agent *agent = &agents->ends[role];
    if (agent->lost) {
        json_decref(message);
    } else if (!wb_channel_send(&agent->channel, message)) {
        lose(agents, role, "has ended or was killed");
    }
}

void wb_agents_start_worker(wb_agents *agents, wb_role role, json_t *start)
{
    wb_agent *agent = &agents->ends[role];
    agent->working = true;
    agent->silent_ticks = 0;
    if (!wb_job_scratch_path(start, wb_json_text(agent->facts, "temporary"), agent->scratch_dir,
                             sizeof agent->scratch_dir)) {
        agent->scratch_dir[0] = '\0';
    }
    wb_agents_send(agents, role, start);
}

static void hear(wb_agents *agents, wb_role role)
{
    wb_agent *agent = &agents->ends[role];
    const bool open = wb_channel_fill(&agent->channel);
    json_t *message;
    while ((message = wb_channel_next(&agent->channel)) != NULL) {
        agent->silent_ticks = 0;
        agent->working &= !wb_message_is(message, "ended");
        if (json_object_size(agent->mailbox) < MOST_MESSAGE_TYPES) {
            json_object_set(agent->mailbox, wb_json_text(message, "type"), message);
        }
        json_decref(message);
    }
    if (!open) {
        lose(agents, role, "has ended or was killed");
    }
}

/* Limits count in ticks, so that time in which this process did not run is held against nobody. */
static void tick(wb_agents *agents, wb_role awaited)
{
    for (wb_role role = WB_INITIATOR; role <= WB_RESPONDER; role++) {
        wb_agent *agent = &agents->ends[role];
        if (agent->facts != NULL) {
            wb_agents_send(agents, role, wb_message_new("beat"));
        }
        const int limit =
            agent->launched && agent->facts == NULL ? LAUNCH_SECONDS : WB_SILENCE_SECONDS;
        if ((agent->working || role == awaited) && ++agent->silent_ticks > limit) {
            lose(agents, role, "has stopped answering");
        }
    }
}

static void listen_once(wb_agents *agents, wb_role awaited)
{
    struct pollfd inputs[2];
    for (int role = 0; role < 2; role++) {
        const wb_agent *agent = &agents->ends[role];
        inputs[role] = (struct pollfd){
            .fd = agent->pid != 0 && !agent->lost ? agent->channel.in : -1, .events = POLLIN};
    }
    const int64_t left_ns = agents->tick_at - wb_now_ns();
    if (poll(inputs, 2, left_ns > 0 ? (int)(left_ns / WB_MS) + 1 : 0) > 0) {
        for (wb_role role = WB_INITIATOR; role <= WB_RESPONDER; role++) {
            if (inputs[role].revents != 0) {
                hear(agents, role);
            }
        }
    }
    if (wb_now_ns() >= agents->tick_at) {
        tick(agents, awaited);
        agents->tick_at = wb_now_ns() + WB_SECOND;
    }
}

static wb_status check_broken(wb_agents *agents, wb_error *error)
{
    /* The same signal may have ended a launcher, so it comes before a lost agent. */
    if (agents->interrupted != NULL && *agents->interrupted != 0) {
        agents->broken = true;
        wb_error_set(&agents->cause, "interrupted");
    }
    return agents->broken ? wb_fail(error, WB_FAILED, "%s", agents->cause.text) : WB_OK;
}

static wb_status check_trouble(const wb_agents *agents, wb_role role, wb_error *error)
{
    const json_t *mailbox = agents->ends[role].mailbox;
    const json_t *fault = json_object_get(mailbox, "error");
    if (fault != NULL) {
        const uint64_t status = wb_json_count(fault, "status");
        return wb_fail(error,
                       status == WB_BAD_INPUT || status == WB_UNSUPPORTED ? status : WB_FAILED,
                       "%s", wb_json_text(fault, "text"));
    }
    if (json_object_get(mailbox, "ended") != NULL) {
        return wb_fail(error, WB_FAILED, "the %s exited before its time", role_name(role));
    }
    return WB_OK;
}

wb_status wb_agents_await(wb_agents *agents, wb_role role, const char *type, const json_t **message,
                          wb_error *error)
{
    for (;;) {
        const json_t *found = json_object_get(agents->ends[role].mailbox, type);
        if (found != NULL) {
            *message = found;
            return WB_OK;
        }
        WB_TRY(check_broken(agents, error));
        WB_TRY(check_trouble(agents, role, error));
        WB_TRY(check_trouble(agents, role == WB_INITIATOR ? WB_RESPONDER : WB_INITIATOR, error));
        listen_once(agents, role);
    }
}

static wb_status judge_end(const json_t *mailbox, wb_role role, wb_status status, wb_error *error)
{
    const json_t *ended = json_object_get(mailbox, "ended");
    const char *crash = wb_json_text(ended, "crash");
    if (crash[0] != '\0' && (status == WB_OK || json_object_get(mailbox, "error") == NULL)) {
        return wb_fail(error, WB_FAILED, "the %s %s", role_name(role), crash);
    }
    if (status == WB_OK && wb_json_bool(ended, "killed")) {
        return wb_fail(error, WB_FAILED, "the %s hung while closing", role_name(role));
    }
    return status;
}

wb_status wb_agents_stop_workers(wb_agents *agents, wb_status status, wb_error *error)
{
    for (wb_role role = WB_INITIATOR; role <= WB_RESPONDER; role++) {
        wb_agent *agent = &agents->ends[role];
        if (agent->working) {
            wb_agents_send(agents, role,
                           json_pack("{ss sb}", "type", "stop", "abort", status != WB_OK));
        }
        while (agent->working && check_broken(agents, error) == WB_OK) {
            listen_once(agents, role);
        }
        status = judge_end(agent->mailbox, role, status, error);
        json_object_clear(agent->mailbox);
    }
    WB_TRY(check_broken(agents, error));
    return status;
}

static void reap(wb_agent *agent, int64_t deadline)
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

void wb_agents_close(wb_agents *agents)
{
    for (int role = 0; role < 2; role++) {
        wb_agent *agent = &agents->ends[role];
        if (agent->pid != 0) {
            close(agent->channel.out);
            close(agent->channel.in);
        }
        if (agent->pid != 0 && agent->lost) {
            kill(agent->pid, SIGTERM);
            kill(agent->pid, SIGCONT);
        }
    }
    const int64_t deadline = wb_now_ns() + EXIT_GRACE_NS;
    for (int role = 0; role < 2; role++) {
        wb_agent *agent = &agents->ends[role];
        if (agent->pid != 0) {
            reap(agent, deadline);
        }
        if (agent->working && !agent->launched && agent->scratch_dir[0] != '\0') {
            wb_remove_tree(agent->scratch_dir);
        }
        wb_channel_free(&agent->channel);
        json_decref(agent->mailbox);
        json_decref(agent->facts);
    }
}
