#include "common/roudi.h"

#include "common/sweeper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Locks are taken on folders, so that there is no lock file to leave behind. Every user of RouDi
 * shares the first; whoever is starting one holds the second. */
#define USERS_LOCK "/dev/shm"
#define START_LOCK "/tmp"

/* RouDi is killed rather than asked to end, since it would pass the signal on to the process ids
 * of clients that are gone. Its own lock shows that the files are no other RouDi's. */
static const char keeper[] =
    "trap '' PIPE; exec 9<" USERS_LOCK "\n"
    "iox-roudi --log-level error --config-file \"$1\" 9<&- & roudi=$!\n"
    "exec >/dev/null 2>&1; flock 9\n"
    "kill -KILL $roudi; wait\n"
    "flock -n /tmp/iox-unique-roudi.lock rm -f /tmp/roudi /tmp/roudi.lock \\\n"
    "    /dev/shm/iceoryx_mgmt \"/dev/shm/$(id -gn)\" /tmp/iox-unique-roudi.lock\n";

/* Each has room for the windows of three runs at once. */
static const struct pool {
    size_t chunk_bytes;
    unsigned chunks;
    uint32_t window;
} pools[] = {{128, 4096, 256},    {1 << 10, 2048, 256}, {4 << 10, 1024, 256}, {16 << 10, 512, 128},
             {64 << 10, 128, 32}, {256 << 10, 48, 12},  {1 << 20, 20, 4},     {4 << 20, 14, 3}};

uint32_t roudi_window(const wb_config *config)
{
    size_t at = 0;
    while (at + 1 < PLUGIN_COUNT(pools) && pools[at].chunk_bytes < config->max_payload_bytes) {
        at++;
    }
    return pools[at].window;
}

/* 0 when a RouDi listens, else the error. */
static int knock(void)
{
    const struct sockaddr_un address = {AF_UNIX, "/tmp/roudi"};
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const int failure =
        connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 ? 0 : errno;
    close(fd);
    return failure;
}

static wb_status lock(const wb_config *config, const char *folder, int how, int *fd)
{
    *fd = open(folder, O_RDONLY | O_CLOEXEC);
    if (*fd < 0 || flock(*fd, how) != 0) {
        return plugin_fail(config, WB_FAILED, "cannot lock %s: %s", folder, strerror(errno));
    }
    return WB_OK;
}

static wb_status write_pools(const wb_config *config, const char *path)
{
    FILE *file = fopen(path, "we");
    if (file != NULL) {
        fputs("[general]\nversion = 1\n[[segment]]\n", file);
        for (size_t at = 0; at < PLUGIN_COUNT(pools); at++) {
            fprintf(file, "[[segment.mempool]]\nsize = %zu\ncount = %u\n", pools[at].chunk_bytes,
                    pools[at].chunks);
        }
    }
    if (file == NULL || fclose(file) != 0) {
        return plugin_fail(config, WB_FAILED, "cannot write %s: %s", path, strerror(errno));
    }
    return WB_OK;
}

/* RouDi either says that it is ready or ends, and then its last line is the cause. */
static wb_status await_start(const wb_config *config, FILE *output)
{
    char line[WB_ERROR_MAX / 2] = "it said nothing";
    while (fgets(line, sizeof line, output) != NULL) {
        if (strstr(line, "RouDi is ready") != NULL) {
            return WB_OK;
        }
    }
    line[strcspn(line, "\n")] = '\0';
    return plugin_fail(config, WB_FAILED,
                       "iox-roudi did not start (%s); it needs the package iceoryx, and 180 MiB "
                       "free in /dev/shm",
                       line);
}

static wb_status start(const wb_config *config)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/roudi.toml", config->scratch_dir);
    wb_status status = write_pools(config, path);
    if (status != WB_OK) {
        return status;
    }
    int ends[2];
    FILE *output = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[0], "r") : NULL;
    if (output == NULL) {
        return plugin_fail(config, WB_FAILED, "cannot make a pipe: %s", strerror(errno));
    }
    status = sweeper_spawn(config, keeper, path, ends[1]);
    close(ends[1]);
    if (status == WB_OK) {
        status = await_start(config, output);
    }
    fclose(output);
    return status;
}

static wb_status start_unless_running(const wb_config *config)
{
    const int failure = knock();
    if (failure == 0) {
        return WB_OK;
    }
    if (failure == EACCES) {
        return plugin_fail(config, WB_FAILED,
                           "/tmp/roudi is another user's; join that user's group, or stop that "
                           "iox-roudi");
    }
    return start(config);
}

wb_status roudi_attend(const wb_config *config, const char *runtime)
{
    /* Never closed: iceoryx's runtime talks to RouDi until the process ends. */
    int users;
    int starter = -1;
    wb_status status = lock(config, USERS_LOCK, LOCK_SH, &users);
    if (status == WB_OK) {
        status = lock(config, START_LOCK, LOCK_EX, &starter);
    }
    if (status == WB_OK) {
        status = start_unless_running(config);
    }
    close(starter);
    if (status != WB_OK) {
        return status;
    }
    char patterns[WB_ADDRESS_MAX];
    snprintf(patterns, sizeof patterns, "/tmp/%s /tmp/%s.lock", runtime, runtime);
    return sweeper_remove_later(config, patterns);
}
