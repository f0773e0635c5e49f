#include "runner/child.h"

#include "base/file.h"
#include "runner/job.h"
#include "runner/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A short stop is a stall, which the figures show. */
enum { STOPPED_TICKS = 4, EXIT_NOT_STARTED = 127 };

static wb_status exec_worker(const wb_child *child, const json_t *start, int socket,
                             wb_error *error)
{
    const wb_role role = wb_json_bool(start, "responder") ? WB_RESPONDER : WB_INITIATOR;
    if (json_object_get(start, "describe") == NULL) {
        WB_TRY(wb_placement_apply(child->topology, &child->placement, role, error));
    }
    /* A library's logging goes to standard error, and never into the agent's channel. */
    close(STDIN_FILENO);
    const int channel = fcntl(socket, F_DUPFD_CLOEXEC, WB_WORKER_WATCH_FD + 1);
    const int watch = fcntl(child->watch.fd, F_DUPFD_CLOEXEC, WB_WORKER_WATCH_FD + 1);
    if (channel < 0 || watch < 0 || open("/dev/null", O_RDONLY) != STDIN_FILENO ||
        dup2(STDERR_FILENO, STDOUT_FILENO) < 0 || dup2(channel, WB_WORKER_CHANNEL_FD) < 0 ||
        dup2(watch, WB_WORKER_WATCH_FD) < 0) {
        return wb_fail_errno(error, WB_FAILED, "cannot start a worker");
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execl("/proc/self/exe", "wirebench", "peer", "--worker", (char *)NULL);
    return wb_fail_errno(error, WB_FAILED, "cannot start a worker");
}

static _Noreturn void become_worker(const wb_child *child, const json_t *start, int socket,
                                    pid_t agent)
{
    if (prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL) == 0 && getppid() == agent) {
        wb_error error;
        const wb_status status = exec_worker(child, start, socket, &error);
        wb_channel_send(&(wb_channel){.out = socket}, wb_message_error(status, &error));
    }
    _exit(EXIT_NOT_STARTED);
}

static wb_status fork_worker(wb_child *child, const json_t *start, wb_error *error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        return wb_fail_errno(error, WB_FAILED, "cannot start a worker");
    }
    const pid_t agent = getpid();
    const pid_t pid = fork();
    if (pid == 0) {
        become_worker(child, start, sockets[1], agent);
    }
    if (pid < 0) {
        wb_error_set_errno(error, "cannot start a worker");
        close(sockets[0]);
    }
    close(sockets[1]);
    if (pid < 0) {
        return WB_FAILED;
    }
    child->pid = pid;
    child->channel = (wb_channel){.in = sockets[0], .out = sockets[0]};
    return WB_OK;
}

wb_status wb_child_start(wb_child *child, const json_t *start, wb_error *error)
{
    child->idle_ticks = 0;
    child->stopped = child->reaped = false;
    atomic_store(&((wb_watch *)child->watch.bytes)->stop, false);
    if (!wb_job_scratch_path(start, child->temporary, child->scratch_dir, PATH_MAX)) {
        return wb_fail(error, WB_FAILED, "the job has no usable run id, or TMPDIR is too long");
    }
    if (mkdir(child->scratch_dir, 0700) != 0) {
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot make a folder in %s (TMPDIR)",
                             child->temporary);
    }
    if (fork_worker(child, start, error) != WB_OK) {
        wb_remove_tree(child->scratch_dir);
        return WB_FAILED;
    }
    json_t *order = json_copy((json_t *)start);
    wb_json_set_text(order, "scratch_dir", child->scratch_dir);
    wb_channel_send(&child->channel, order);
    return WB_OK;
}

void wb_child_finish(const wb_child *child)
{
    atomic_store(&((wb_watch *)child->watch.bytes)->stop, true);
}

bool wb_child_has_ended(wb_child *child)
{
    int status;
    while (!child->reaped && waitpid(child->pid, &status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
        child->stopped = WIFSTOPPED(status);
        child->reaped = WIFEXITED(status) || WIFSIGNALED(status);
        child->wait_status = status;
    }
    return child->reaped;
}

bool wb_child_is_hung(wb_child *child)
{
    const uint64_t beats = atomic_load(&((wb_watch *)child->watch.bytes)->beats);
    child->idle_ticks = beats == child->beats ? child->idle_ticks + 1 : 0;
    child->beats = beats;
    return child->idle_ticks >= (child->stopped ? STOPPED_TICKS : WB_SILENCE_SECONDS);
}

static void await_end(wb_child *child, int64_t grace_ns)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    const int64_t deadline = wb_now_ns() + grace_ns;
    for (int64_t left_ns = grace_ns; !wb_child_has_ended(child) && left_ns > 0;
         left_ns = deadline - wb_now_ns()) {
        const struct timespec span = wb_timespec(left_ns);
        sigtimedwait(&child_signal, NULL, &span);
    }
}

static json_t *describe_end(const wb_child *child)
{
    const int status = child->wait_status;
    wb_error crash = {""};
    if (child->stopped) {
        wb_error_set(&crash, "was stopped by a signal");
    } else if (!child->reaped && child->idle_ticks >= WB_SILENCE_SECONDS) {
        wb_error_set(&crash, "hung: it made no progress for %d s", WB_SILENCE_SECONDS);
    } else if (child->reaped && WIFSIGNALED(status)) {
        wb_error_set(&crash, "%s signal %d (%s)",
                     WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM ? "was killed by"
                                                                                : "crashed with",
                     WTERMSIG(status), strsignal(WTERMSIG(status)));
    } else if (child->reaped && WEXITSTATUS(status) != 0) {
        wb_error_set(&crash, "exited with status %d", WEXITSTATUS(status));
    }
    return json_pack("{ss so sb}", "type", "ended", "crash", wb_json_string(crash.text), "killed",
                     !child->reaped);
}

json_t *wb_child_stop(wb_child *child, int64_t grace_ns)
{
    wb_child_finish(child);
    close(child->channel.in);
    wb_channel_free(&child->channel);
    await_end(child, grace_ns);
    json_t *ended = describe_end(child);
    if (!child->reaped) {
        kill(child->pid, SIGKILL);
        waitpid(child->pid, NULL, 0);
    }
    child->pid = 0;
    wb_remove_tree(child->scratch_dir);
    return ended;
}
