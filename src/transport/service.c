#include "transport/service.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* For WB_ONE_PER_HOST. Locks are taken on folders, so that there is no lock file to leave behind.
 * Every user shares the first; whoever is starting a daemon holds the second. The iceoryx plugin of
 * release 0.1.0 takes the same two. */
#define USERS_LOCK "/dev/shm"
#define START_LOCK "/tmp"

#define POLL_NS (2 * WB_MS)
#define STOP_NS (5 * WB_SECOND)

/* Its arguments are the users' lock, the daemon's lock file, the number of words in the command,
 * those words, and the leftovers. A word on its input says that the lock is held for it. The daemon
 * is killed rather than asked to end, since RouDi would pass the signal on to the process ids of
 * clients that are gone. */
static const char keeper_script[] =
    "trap '' PIPE; users=$1 lock=$2 count=$3 command= at=0; shift 3\n"
    "while [ $((at += 1)) -le $count ]; do command=\"$command \\\"\\${$at}\\\"\"; done\n"
    "eval \"exec $command\" >&2 & daemon=$!\n"
    "echo $daemon; exec >/dev/null 2>&1; shift $count; read -r alone\n"
    "[ -z \"$users\" ] || [ -n \"$alone\" ] || { exec 9<\"$users\"; flock 9; }\n"
    "kill -KILL $daemon; wait\n"
    "exec ${lock:+flock -n \"$lock\"} rm -f -- \"$@\" ${lock:+\"$lock\"}\n";

static void close_file(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
    }
    *fd = -1;
}

static size_t copy_words(const char **to, const char *const words[WB_SERVICE_WORDS_MAX])
{
    size_t count = 0;
    for (; count < WB_SERVICE_WORDS_MAX && words[count] != NULL; count++) {
        to[count] = words[count];
    }
    return count;
}

static void close_in_child(int fd, void *files)
{
    posix_spawn_file_actions_addclose(files, fd);
}

/* 0, or the error. Its own session keeps it clear of Ctrl-C, and of a kill of our group. */
static int spawn_keeper(wb_daemon *daemon, int lifeline)
{
    const wb_service *service = &daemon->service;
    enum { FIXED = 7 };
    char count_text[8];
    const char *words[FIXED + 2 * WB_SERVICE_WORDS_MAX + 1] = {
        "sh",
        "-c",
        keeper_script,
        "keeper",
        daemon->users_lock >= 0 ? USERS_LOCK : "",
        service->lock_file != NULL ? service->lock_file : "",
        count_text};
    const size_t count = copy_words(words + FIXED, service->argv);
    copy_words(words + FIXED + count, service->leftovers);
    snprintf(count_text, sizeof count_text, "%zu", count);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, lifeline, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, lifeline, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, daemon->log_path,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    wb_visit_descriptors(STDERR_FILENO + 1, close_in_child, &files);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    const int failure =
        posix_spawn(&daemon->keeper, "/bin/sh", &files, &attributes, (char **)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

static wb_status launch(wb_daemon *daemon)
{
    wb_error *error = daemon->config->error;
    snprintf(daemon->log_path, PATH_MAX, "%s/service.log", daemon->config->scratch_dir);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return wb_fail_errno(error, WB_FAILED, "cannot start %s", daemon->service.name);
    }
    daemon->lifeline = ends[0];
    const int failure = spawn_keeper(daemon, ends[1]);
    close(ends[1]);
    char text[32] = "";
    if (failure != 0 || TEMP_FAILURE_RETRY(read(daemon->lifeline, text, sizeof text - 1)) <= 0) {
        return wb_fail(error, WB_FAILED, "cannot start /bin/sh for %s: %s", daemon->service.name,
                       failure != 0 ? strerror(failure) : "it ended at once");
    }
    daemon->pid = (pid_t)strtol(text, NULL, 10);
    /* Held open, it stays this process's even if the id is given to another. */
    snprintf(text, sizeof text, "/proc/%d/status", daemon->pid);
    daemon->status_file = open(text, O_RDONLY | O_CLOEXEC);
    return WB_OK;
}

/* False for a process that has ended, which has no memory even before it is reaped. */
static bool read_peak(const wb_daemon *daemon, uint64_t *bytes)
{
    static const char key[] = "\nVmHWM:";
    char text[16 * WB_KIB] = "";
    const char *line =
        pread(daemon->status_file, text, sizeof text - 1, 0) > 0 ? strstr(text, key) : NULL;
    *bytes = line != NULL ? strtoull(line + strlen(key), NULL, 10) * WB_KIB : 0;
    return line != NULL;
}

static wb_error last_words(const wb_daemon *daemon)
{
    wb_error last = {"it said nothing"};
    FILE *log = fopen(daemon->log_path, "re");
    if (log == NULL) {
        return last;
    }
    for (char line[WB_ERROR_MAX / 2]; fgets(line, sizeof line, log) != NULL;) {
        line[strcspn(line, "\r\n")] = '\0';
        if (line[0] != '\0') {
            wb_error_set(&last, "%s", line);
        }
    }
    fclose(log);
    return last;
}

static bool has_ended(const wb_daemon *daemon)
{
    return !read_peak(daemon, &(uint64_t){0});
}

static wb_status await_clients_taken(const wb_daemon *daemon, int64_t timeout_ns)
{
    const wb_service *service = &daemon->service;
    const int64_t deadline_ns = wb_now_ns() + timeout_ns;
    for (;; wb_sleep_ns(POLL_NS)) {
        if (has_ended(daemon)) {
            return wb_fail(daemon->config->error, WB_FAILED, "%s did not start (%s)%s%s",
                           service->name, last_words(daemon).text,
                           service->needs != NULL ? "; it needs " : "",
                           service->needs != NULL ? service->needs : "");
        }
        const wb_status status = service->probe(daemon->config, service->address);
        if (status != WB_AGAIN) {
            return status;
        }
        if (wb_now_ns() > deadline_ns) {
            return wb_fail(daemon->config->error, WB_FAILED, "%s was not ready after %s (%s)",
                           service->name, wb_format_ns((double)timeout_ns).text,
                           last_words(daemon).text);
        }
    }
}

static wb_status start_own(wb_daemon *daemon, int64_t timeout_ns)
{
    WB_TRY(launch(daemon));
    return await_clients_taken(daemon, timeout_ns);
}

static wb_status lock(const wb_daemon *daemon, const char *folder, int how, int64_t timeout_ns,
                      int *fd)
{
    wb_error *error = daemon->config->error;
    const int64_t deadline_ns = wb_now_ns() + timeout_ns;
    *fd = open(folder, O_RDONLY | O_CLOEXEC);
    while (*fd < 0 || flock(*fd, how | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK) {
            return wb_fail_errno(error, WB_FAILED, "cannot lock %s", folder);
        }
        if (wb_now_ns() > deadline_ns) {
            return wb_fail(error, WB_FAILED,
                           "another run is using %s, and a host can have only one",
                           daemon->service.name);
        }
        wb_sleep_ns(POLL_NS);
    }
    return WB_OK;
}

static wb_status start_unless_running(wb_daemon *daemon, int64_t timeout_ns)
{
    const int how = (daemon->service.flags & WB_NOT_SHARED) != 0 ? LOCK_EX : LOCK_SH;
    WB_TRY(lock(daemon, USERS_LOCK, how, timeout_ns, &daemon->users_lock));
    int starter;
    wb_status status = lock(daemon, START_LOCK, LOCK_EX, timeout_ns, &starter);
    if (status == WB_OK) {
        status = daemon->service.probe(daemon->config, daemon->service.address);
        daemon->borrowed = status == WB_OK;
    }
    if (status == WB_AGAIN) {
        status = start_own(daemon, timeout_ns);
    }
    close_file(&starter);
    return status;
}

wb_status wb_daemon_start(wb_daemon *daemon, const wb_transport *transport, const wb_config *config,
                          const wb_node_config *graph, int64_t timeout_ns)
{
    *daemon = (wb_daemon){.service.struct_size = sizeof(wb_service),
                          .config = config,
                          .lifeline = -1,
                          .users_lock = -1,
                          .status_file = -1};
    wb_service *service = &daemon->service;
    if (transport->service != NULL) {
        WB_TRY(transport->service(config, graph, service));
    }
    if (service->name == NULL) {
        return WB_OK;
    }
    if (service->argv[0] == NULL || service->probe == NULL) {
        return wb_fail(config->error, WB_FAILED, "the service %s lacks argv or probe",
                       service->name);
    }
    service->address[WB_ADDRESS_MAX - 1] = '\0';
    const wb_status status = (service->flags & WB_ONE_PER_HOST) != 0
                                 ? start_unless_running(daemon, timeout_ns)
                                 : start_own(daemon, timeout_ns);
    if (status != WB_OK) {
        wb_daemon_stop(daemon);
    }
    return status;
}

wb_status wb_daemon_check(const wb_daemon *daemon)
{
    const wb_service *service = &daemon->service;
    if (daemon->borrowed && service->probe(daemon->config, service->address) != WB_OK) {
        return wb_fail(daemon->config->error, WB_FAILED,
                       "%s, which this run did not start, has ended", service->name);
    }
    if (daemon->pid != 0 && has_ended(daemon)) {
        return wb_fail(daemon->config->error, WB_FAILED, "%s has ended (%s)", service->name,
                       last_words(daemon).text);
    }
    return WB_OK;
}

bool wb_daemon_read_usage(const wb_daemon *daemon, wb_daemon_usage *usage)
{
    *usage = (wb_daemon_usage){0};
    clockid_t clock;
    struct timespec used;
    if (daemon->pid == 0 || clock_getcpuclockid(daemon->pid, &clock) != 0 ||
        clock_gettime(clock, &used) != 0 || !read_peak(daemon, &usage->peak_rss_bytes)) {
        return false;
    }
    usage->cpu_ns = used.tv_sec * WB_SECOND + used.tv_nsec;
    return true;
}

void wb_daemon_stop(wb_daemon *daemon)
{
    const bool last = daemon->users_lock < 0 || flock(daemon->users_lock, LOCK_EX | LOCK_NB) == 0;
    if (last && daemon->lifeline >= 0) {
        send(daemon->lifeline, "alone\n", strlen("alone\n"), MSG_NOSIGNAL);
    }
    close_file(&daemon->lifeline);
    close_file(&daemon->status_file);
    const int64_t deadline_ns = wb_now_ns() + (last ? STOP_NS : 0);
    while (daemon->keeper != 0 && waitpid(daemon->keeper, NULL, WNOHANG) == 0 &&
           wb_now_ns() < deadline_ns) {
        wb_sleep_ns(POLL_NS);
    }
    close_file(&daemon->users_lock);
    daemon->keeper = daemon->pid = 0;
}
