#include "agent/child.h"

#include "base/file.h"
#include "host/cpu_wait.h"
#include "measure/link.h"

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

static wb_status exec_worker(const wb_child *child, const wb_site *site, const wb_job *job,
                             int socket, wb_error *error)
{
    wb_placement placement = site->placement;
    if (job->cpus[0] != '\0') {
        char both[4 * WB_CPU_LIST_MAX];
        snprintf(both, sizeof both, "%s,%s", job->cpus, job->cpus);
        const wb_placement_request request = {both, placement.numa_node, placement.rt_priority};
        WB_TRY(wb_placement_choose(site->topology, &request, &placement, error));
    }
    placement.rt_priority = job->service ? 0 : placement.rt_priority;
    if (job->describe[0] == '\0') {
        WB_TRY(wb_placement_apply(site->topology, &placement, wb_job_role(job), error));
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

static wb_status fork_worker(wb_child *child, const wb_site *site, const wb_control *start,
                             wb_error *error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        return wb_fail_errno(error, WB_FAILED, "cannot start a worker");
    }
    const pid_t agent = getpid();
    const pid_t pid = fork();
    if (pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL) == 0 && getppid() == agent) {
            const wb_status status = exec_worker(child, site, &start->job, sockets[1], error);
            const wb_control fault = wb_control_error(start->worker, status, error);
            wb_channel_send(&(wb_channel){.out = sockets[1]}, &fault);
        }
        _exit(EXIT_NOT_STARTED);
    }
    if (pid < 0) {
        wb_error_set_errno(error, "cannot start a worker");
        close(sockets[0]);
    }
    close(sockets[1]);
    child->pid = WB_MAX(pid, 0);
    child->channel = (wb_channel){.in = sockets[0], .out = sockets[0]};
    return pid > 0 ? WB_OK : WB_FAILED;
}

static void release(wb_child *child)
{
    wb_remove_tree(child->scratch_dir);
    wb_shared_release(&child->watch);
    *child = (wb_child){0};
}

wb_status wb_child_start(wb_child *child, const wb_site *site, const wb_control *start,
                         wb_error *error)
{
    const char *temporary = wb_job_temporary();
    if (!wb_job_scratch_path(&start->job, start->worker, temporary, child->scratch_dir, PATH_MAX)) {
        return wb_fail(error, WB_FAILED, "the job has no usable run id, or TMPDIR is too long");
    }
    if (mkdir(child->scratch_dir, 0700) != 0) {
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot make a folder in %s (TMPDIR)", temporary);
    }
    child->spare_ticks =
        (int)(wb_network_allowance_ns(start->job.network, start->job.spec.payload_bytes) /
              WB_SECOND);
    char address[WB_ADDRESS_MAX];
    if (wb_shared_create(sizeof(wb_watch), &child->watch, address, error) != WB_OK ||
        fork_worker(child, site, start, error) != WB_OK) {
        release(child);
        return WB_FAILED;
    }
    return WB_OK;
}

void wb_child_finish(const wb_child *child)
{
    atomic_store(&((wb_watch *)child->watch.bytes)->stop, true);
}

void wb_child_interrupt(const wb_child *child)
{
    ((wb_watch *)child->watch.bytes)->interrupted = 1;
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
    if (child->idle_ticks == 0 || child->stopped) {
        return child->idle_ticks >= STOPPED_TICKS;
    }
    const int64_t queued_ns = wb_cpu_queued_ns(child->pid);
    child->queued_ns = child->idle_ticks == 1 ? queued_ns : child->queued_ns;
    return child->idle_ticks >=
           WB_SILENCE_SECONDS + child->spare_ticks + (queued_ns - child->queued_ns) / WB_SECOND;
}

void wb_child_dismiss(wb_child *child, int64_t grace_ns)
{
    if (child->kill_at_ns == 0) {
        wb_child_finish(child);
        close(child->channel.in);
        wb_channel_free(&child->channel);
        child->kill_at_ns = INT64_MAX;
    }
    child->kill_at_ns = WB_MIN(child->kill_at_ns, wb_now_ns() + grace_ns);
    child->closing = false;
}

void wb_child_let_close(wb_child *child, int64_t grace_ns)
{
    const bool is_first = child->kill_at_ns == 0;
    wb_child_dismiss(child, grace_ns);
    child->closing = is_first;
    child->queued_ns = wb_cpu_queued_ns(child->pid);
}

bool wb_child_is_overdue(wb_child *child)
{
    if (child->closing && wb_now_ns() >= child->kill_at_ns) {
        const int64_t queued_ns = wb_cpu_queued_ns(child->pid);
        child->kill_at_ns += WB_MAX(queued_ns - child->queued_ns, 0);
        child->queued_ns = queued_ns;
    }
    return wb_now_ns() >= child->kill_at_ns;
}

wb_control wb_child_remove(wb_child *child, wb_error *crash)
{
    const int status = child->wait_status;
    crash->text[0] = '\0';
    if (child->stopped) {
        wb_error_set(crash, "was stopped by a signal");
    } else if (!child->reaped && child->idle_ticks >= WB_SILENCE_SECONDS) {
        wb_error_set(crash, "hung: it made no progress for %d s", WB_SILENCE_SECONDS);
    } else if (child->reaped && WIFSIGNALED(status)) {
        wb_error_set(crash, "%s signal %d (%s)",
                     WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM ? "was killed by"
                                                                                : "crashed with",
                     WTERMSIG(status), strsignal(WTERMSIG(status)));
    } else if (child->reaped && WEXITSTATUS(status) != 0) {
        wb_error_set(crash, "exited with status %d", WEXITSTATUS(status));
    }
    const wb_control ended = {
        .type = WB_CONTROL_ENDED, .crash = crash->text, .killed = !child->reaped};
    if (!child->reaped) {
        kill(child->pid, SIGKILL);
        waitpid(child->pid, NULL, 0);
    }
    release(child);
    return ended;
}
