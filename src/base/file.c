#include "base/file.h"
#include "base/random.h"

#include "base/units.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static wb_status copy_within_limit(FILE *in, FILE *out, size_t limit_bytes, wb_error *error)
{
    struct stat facts;
    bool too_large = fstat(fileno(in), &facts) == 0 && (size_t)facts.st_size > limit_bytes;
    char chunk[1 << 16];
    for (size_t got, total = 0; !too_large && (got = fread(chunk, 1, sizeof chunk, in)) > 0;) {
        total += got;
        too_large = total > limit_bytes;
        if (fwrite(chunk, 1, got, out) != got) {
            return wb_fail(error, WB_BAD_INPUT, "out of memory");
        }
    }
    if (too_large) {
        return wb_fail(error, WB_BAD_INPUT, "it is over the limit of %s",
                       wb_format_size(limit_bytes).text);
    }
    return ferror(in) ? wb_fail(error, WB_BAD_INPUT, "%s", strerror(errno)) : WB_OK;
}

wb_status wb_file_read(const char *path, size_t limit_bytes, char **text, size_t *length,
                       wb_error *error)
{
    FILE *in = fopen(path, "rbe");
    if (in == NULL) {
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot read %s", path);
    }
    FILE *out = open_memstream(text, length);
    if (out == NULL) {
        fclose(in);
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot read %s", path);
    }
    const wb_status status = copy_within_limit(in, out, limit_bytes, error);
    fclose(in);
    fclose(out);
    if (status != WB_OK) {
        free(*text);
        *text = NULL;
        wb_error_prefix(error, "cannot read %s", path);
        return status;
    }
    if (strncmp(*text, "\xef\xbb\xbf", 3) == 0) {
        *length -= 3;
        memmove(*text, *text + 3, *length + 1);
    }
    return WB_OK;
}

/* Where the bytes go first, and the name that they get in the end. */
typedef struct destination {
    char final[PATH_MAX];
    char draft[PATH_MAX + 32]; /* empty for a device or pipe */
} destination;

static int open_draft(const char *path, destination *to)
{
    /* Writes through a link, as the shell would. */
    if (realpath(path, to->final) == NULL) {
        snprintf(to->final, sizeof to->final, "%s", path);
    }
    struct stat facts;
    const bool exists = stat(to->final, &facts) == 0;
    if (path[0] == '\0' || (exists && access(to->final, W_OK) != 0)) {
        return -1;
    }
    snprintf(to->draft, sizeof to->draft, "%s.%08x.part", to->final, (unsigned)wb_random_seed());
    return open(to->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                exists ? facts.st_mode & 0777 : 0666);
}

static bool is_special(const char *path, struct stat *facts)
{
    return stat(path, facts) == 0 && !S_ISREG(facts->st_mode);
}

static bool is_one_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* The standard stream that a link such as /dev/stdout leads to, or -1. Replacing the file behind
 * that stream would lose what it holds, and all that is printed later. */
static int linked_stream(const char *path)
{
    struct stat target;
    struct stat stream;
    if (lstat(path, &target) != 0 || !S_ISLNK(target.st_mode) || stat(path, &target) != 0) {
        return -1;
    }
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fstat(fd, &stream) == 0 && is_one_file(&target, &stream)) {
            return fd;
        }
    }
    return -1;
}

/* Finds the file and gives "", or finds the folder that would hold it and gives its name there. */
static const char *locate(const char *path, struct stat *facts)
{
    if (stat(path, facts) == 0) {
        return "";
    }
    const char *name = basename(path);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    return stat(folder, facts) == 0 ? name : NULL;
}

bool wb_file_same(const char *one, const char *other)
{
    struct stat facts[2];
    const char *names[] = {locate(one, &facts[0]), locate(other, &facts[1])};
    return names[0] != NULL && names[1] != NULL && strcmp(names[0], names[1]) == 0 &&
           is_one_file(&facts[0], &facts[1]);
}

wb_status wb_file_check_writable(const char *path, wb_error *error)
{
    if (linked_stream(path) >= 0) {
        return WB_OK;
    }
    struct stat facts;
    if (is_special(path, &facts)) {
        errno = EISDIR;
        if (S_ISDIR(facts.st_mode) || access(path, W_OK) != 0) {
            return wb_fail_errno(error, WB_BAD_INPUT, "cannot write %s", path);
        }
        return WB_OK;
    }
    destination to;
    const int fd = open_draft(path, &to);
    if (fd < 0) {
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot write %s", path);
    }
    unlink(to.draft);
    /* One byte finds a disk that is already full. */
    const wb_status status =
        write(fd, "", 1) == 1 ? WB_OK : wb_fail_errno(error, WB_BAD_INPUT, "cannot write %s", path);
    close(fd);
    return status;
}

static bool write_all(int fd, const char *bytes, size_t length)
{
    while (length > 0) {
        const ssize_t wrote = write(fd, bytes, length);
        if (wrote < 0 && errno != EINTR) {
            return false;
        }
        if (wrote > 0) {
            bytes += wrote;
            length -= (size_t)wrote;
        }
    }
    return true;
}

wb_status wb_file_write(const char *path, const void *bytes, size_t length, bool replace,
                        wb_error *error)
{
    struct stat facts;
    destination to = {.draft = ""};
    const int stream = linked_stream(path);
    const int fd = stream >= 0                ? fcntl(stream, F_DUPFD_CLOEXEC, 0)
                   : is_special(path, &facts) ? open(path, O_WRONLY | O_CLOEXEC)
                                              : open_draft(path, &to);
    if (fd < 0) {
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot write %s", path);
    }
    const bool drafted = to.draft[0] != '\0';
    bool done = write_all(fd, bytes, length);
    if (done && drafted) {
        done = fsync(fd) == 0 && (replace ? rename : link)(to.draft, to.final) == 0;
    }
    const wb_status status =
        done ? WB_OK : wb_fail_errno(error, WB_BAD_INPUT, "cannot write %s", path);
    close(fd);
    if (drafted) {
        unlink(to.draft);
    }
    return status;
}

void wb_visit_descriptors(int first, void (*visit)(int fd, void *context), void *context)
{
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd >= first && fd != dirfd(folder)) {
            visit(fd, context);
        }
    }
    closedir(folder);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    (void)facts, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void wb_remove_tree(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
