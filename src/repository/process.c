#include "repository/process.h"

#include "base/clock.h"
#include "base/numbers.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHORTEST_NAP_NS (200 * WB_US)
#define LONGEST_NAP_NS (20 * WB_MS)
#define GRACE_NS (2 * WB_SECOND)

/* In a session of its own, so that one signal reaches all that it starts. */
static int spawn(const wb_process *process, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, process->out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, process->errors, STDERR_FILENO);
    posix_spawn_file_actions_addchdir_np(&files, process->folder);
    sigset_t ignored_here;
    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGPIPE);
    sigaddset(&ignored_here, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    const int fault = posix_spawnp(pid, process->words[0], &files, &attributes,
                                   (char *const *)process->words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return fault;
}

/* It waits for the whole group, which could otherwise write to a folder that is being removed. */
static void end_group(pid_t leader)
{
    const int64_t deadline = wb_now_ns() + GRACE_NS;
    kill(-leader, SIGTERM);
    do {
        wb_sleep_ns(LONGEST_NAP_NS);
        waitpid(leader, NULL, WNOHANG);
    } while (kill(-leader, wb_now_ns() < deadline ? 0 : SIGKILL) == 0 &&
             wb_now_ns() < deadline + 5 * LONGEST_NAP_NS);
}

wb_status wb_process_run(const wb_process *process, int *exit_code, wb_error *error)
{
    pid_t pid;
    const int fault = spawn(process, &pid);
    if (fault != 0) {
        return wb_fail(error, WB_BAD_INPUT, "cannot start %s: %s", process->words[0],
                       strerror(fault));
    }
    const int64_t start = wb_now_ns();
    while (*process->interrupted == 0) {
        int status;
        const pid_t ended = waitpid(pid, &status, WNOHANG);
        if (ended < 0) {
            return wb_fail_errno(error, WB_FAILED, "cannot wait for %s", process->words[0]);
        }
        if (ended == pid) {
            *exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            return WB_OK;
        }
        const int64_t nap_ns = SHORTEST_NAP_NS + (wb_now_ns() - start) / 16;
        wb_sleep_ns(WB_MIN(nap_ns, LONGEST_NAP_NS));
    }
    end_group(pid);
    return wb_fail(error, WB_FAILED, "interrupted");
}
