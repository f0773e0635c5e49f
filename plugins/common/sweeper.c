#include "common/sweeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Its standard input ends when this process does. */
static const char script[] = "read -r nothing; exec rm -f -- $1";

/* posix_spawn_file_actions_addclosefrom_np() would need glibc 2.34. */
static void close_the_rest(posix_spawn_file_actions_t *files)
{
    struct dirent **open_files = NULL;
    for (int left = scandir("/proc/self/fd", &open_files, NULL, NULL); left-- > 0;) {
        const long fd = strtol(open_files[left]->d_name, NULL, 10);
        if (fd > STDERR_FILENO) {
            posix_spawn_file_actions_addclose(files, (int)fd);
        }
        free(open_files[left]);
    }
    free(open_files);
}

wb_status sweeper_remove_later(const wb_config *config, const char *patterns)
{
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) != 0) {
        return plugin_fail(config, WB_FAILED, "cannot make a pipe: %s", strerror(errno));
    }
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, lifeline[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    close_the_rest(&files);
    /* Its own session keeps it clear of Ctrl-C, and of a kill of the worker's group. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    char *const words[] = {"sh", "-c", (char *)script, "wirebench-sweeper", (char *)patterns, NULL};
    pid_t shell;
    const int failure = posix_spawn(&shell, "/bin/sh", &files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(lifeline[0]);
    if (failure != 0) {
        close(lifeline[1]);
        return plugin_fail(config, WB_FAILED, "cannot start /bin/sh: %s", strerror(failure));
    }
    /* lifeline[1] stays open for as long as this process lives. */
    return WB_OK;
}
