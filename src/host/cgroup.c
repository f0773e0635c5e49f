#include "host/cgroup.h"

#include "base/clock.h"
#include "host/sysfs.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct group {
    bool is_v1;
    char name[PATH_MAX];   /* its path within the hierarchy */
    char folder[PATH_MAX]; /* where that is mounted, with the root in front; "" for nowhere */
    size_t mount_length;   /* how much of `folder` names the top of the mount */
} group;

static bool lists_cpu(char *controllers)
{
    while (controllers != NULL) {
        if (strcmp(strsep(&controllers, ","), "cpu") == 0) {
            return true;
        }
    }
    return false;
}

/* Lines read "ID:CONTROLLERS:PATH". Where v1 has the CPU controller, v2 cannot have it too. */
static void find_name(const char *root, group *own)
{
    FILE *file = wb_sysfs_open(root, "/proc/self/cgroup");
    if (file == NULL) {
        return;
    }
    for (char line[PATH_MAX]; !own->is_v1 && fgets(line, sizeof line, file) != NULL;) {
        char *rest = line;
        const bool is_v2 = strcmp(strsep(&rest, ":"), "0") == 0;
        char *controllers = strsep(&rest, ":");
        if (rest != NULL && (is_v2 || lists_cpu(controllers))) {
            own->is_v1 = !is_v2;
            snprintf(own->name, sizeof own->name, "%s", strsep(&rest, "\n"));
        }
    }
    fclose(file);
}

/* The next word of a line of mountinfo, which writes blanks and backslashes in octal. */
static char *next_word(char **rest)
{
    char *word = *rest + strspn(*rest, " \n");
    char *from = word;
    char *to = word;
    while (*from != '\0' && *from != ' ' && *from != '\n') {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 4;
        } else {
            *to++ = *from++;
        }
    }
    *rest = from + (*from != '\0');
    *to = '\0';
    return word;
}

/* A line reads "ID PARENT DEVICE TOP MOUNT_POINT .. - TYPE SOURCE OPTIONS". In a container, TOP is
 * often the container's own group. Of several mounts, the one that shows most ancestors wins. */
static void consider_mount(const char *root, char *line, group *own)
{
    char *rest = strstr(line, " - ");
    if (rest == NULL) {
        return;
    }
    rest += strlen(" - ");
    const char *type = next_word(&rest);
    next_word(&rest);
    if (own->is_v1 ? strcmp(type, "cgroup") != 0 || !lists_cpu(next_word(&rest))
                   : strcmp(type, "cgroup2") != 0) {
        return;
    }
    for (int skipped = 0; skipped < 3; skipped++) {
        next_word(&line);
    }
    const char *top = next_word(&line);
    const size_t top_length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(own->name, top, top_length) != 0) {
        return;
    }
    const char *below = strcmp(own->name, "/") == 0 ? "" : own->name + top_length;
    const bool is_inside = below[0] == '\0' || (below[0] == '/' && strncmp(below, "/..", 3) != 0);
    if (is_inside && strlen(below) >= strlen(own->folder + own->mount_length)) {
        const char *point = next_word(&line);
        const int length = snprintf(own->folder, sizeof own->folder, "%s%s%s", root, point, below);
        const bool usable = point[0] == '/' && (size_t)length < sizeof own->folder;
        own->mount_length = usable ? (size_t)length - strlen(below) : 0;
    }
}

static void find_folder(const char *root, group *own)
{
    FILE *file = wb_sysfs_open(root, "/proc/self/mountinfo");
    if (file == NULL) {
        return;
    }
    for (char line[2 * PATH_MAX]; fgets(line, sizeof line, file) != NULL;) {
        consider_mount(root, line, own);
    }
    fclose(file);
}

/* 0 for none, which v1 writes as -1 and v2 as "max". */
static double quota_percent(const group *level)
{
    const wb_sysfs_value quota =
        wb_sysfs_read(level->folder, level->is_v1 ? "/cpu.cfs_quota_us" : "/cpu.max");
    char *rest;
    const double quota_us = strtod(quota.text, &rest);
    if (quota_us <= 0) {
        return 0;
    }
    const double period_us =
        strtod(level->is_v1 ? wb_sysfs_read(level->folder, "/cpu.cfs_period_us").text : rest, NULL);
    return period_us > 0 ? 100 * quota_us / period_us : 0;
}

/* -1 when the file does not give it. */
static int64_t throttled_ns(const group *level, const char *file)
{
    const wb_sysfs_value time =
        wb_sysfs_field(level->folder, file, level->is_v1 ? "throttled_time" : "throttled_usec");
    return time.present ? strtoll(time.text, NULL, 10) * (level->is_v1 ? 1 : WB_US) : -1;
}

static group find_group(const char *root)
{
    group own = {0};
    find_name(root, &own);
    if (own.name[0] == '/') {
        find_folder(root, &own);
    }
    return own;
}

wb_cgroup_cpu wb_cgroup_cpu_read(const char *root)
{
    group level = find_group(root);
    /* cpu.stat.local counts a group's waits for every quota. Without it there is only cpu.stat,
     * which counts the waits for that group's own quota. */
    wb_cgroup_cpu cpu = {0};
    int64_t local_ns = -1;
    while (level.mount_length > 0 && strlen(level.folder) >= level.mount_length) {
        const double percent = quota_percent(&level);
        if (percent > 0 && (cpu.quota_percent == 0 || percent < cpu.quota_percent)) {
            cpu.quota_percent = percent;
        }
        local_ns = local_ns < 0 ? throttled_ns(&level, "/cpu.stat.local") : local_ns;
        const int64_t own_ns = local_ns < 0 ? throttled_ns(&level, "/cpu.stat") : 0;
        cpu.throttled_ns += own_ns > 0 ? own_ns : 0;
        *strrchr(level.folder, '/') = '\0';
    }
    cpu.throttled_ns = local_ns < 0 ? cpu.throttled_ns : local_ns;
    return cpu;
}

static int open_in(const group *level, const char *file)
{
    char path[sizeof level->folder + NAME_MAX];
    snprintf(path, sizeof path, "%s%s", level->folder, file);
    return open(path, O_RDONLY | O_CLOEXEC);
}

int wb_cgroup_open_throttling(const char *root)
{
    group tightest = {0};
    double least_percent = 0;
    for (group level = find_group(root);
         level.mount_length > 0 && strlen(level.folder) >= level.mount_length;
         *strrchr(level.folder, '/') = '\0') {
        if (throttled_ns(&level, "/cpu.stat.local") >= 0) {
            return open_in(&level, "/cpu.stat.local");
        }
        const double percent = quota_percent(&level);
        if (percent > 0 && (least_percent == 0 || percent < least_percent)) {
            least_percent = percent;
            tightest = level;
        }
    }
    return least_percent > 0 ? open_in(&tightest, "/cpu.stat") : -1;
}

int64_t wb_cgroup_throttled_ns(const char *text)
{
    const char *v1 = strstr(text, "throttled_time");
    const char *line = v1 != NULL ? v1 : strstr(text, "throttled_usec");
    return line != NULL ? strtoll(line + strcspn(line, " "), NULL, 10) * (v1 != NULL ? 1 : WB_US)
                        : 0;
}
