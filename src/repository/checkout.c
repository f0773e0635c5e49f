#include "repository/checkout.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *below(const wb_repository *repository, const char *folder, const char *name)
{
    return name[0] == '/' ? name : wb_pool_text(repository->pool, "%s/%s", folder, name);
}

static wb_status git_path(const wb_repository *repository, const char *name, const char **path,
                          wb_error *error)
{
    WB_TRY(wb_git_line(repository, WB_WORDS("rev-parse", "--git-path", name), path, error));
    *path = below(repository, repository->top, *path);
    return WB_OK;
}

/* With its mode and times, so that `make` sees what it would see in the original. */
static wb_status copy_file(const char *from, const struct stat *facts, const char *to,
                           wb_error *error)
{
    const int in = open(from, O_RDONLY | O_CLOEXEC);
    const int out =
        in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, facts->st_mode & 0777);
    ssize_t sent = out < 0 ? -1 : 1;
    while (sent > 0) {
        sent = sendfile(out, in, NULL, 1 << 30);
    }
    const wb_status status =
        sent == 0 && futimens(out, (struct timespec[]){facts->st_atim, facts->st_mtim}) == 0
            ? WB_OK
            : wb_fail_errno(error, WB_BAD_INPUT, "cannot copy %s to %s", from, to);
    if (in >= 0) {
        close(in);
    }
    if (out >= 0) {
        close(out);
    }
    return status;
}

static wb_status write_line(const wb_repository *repository, const char *folder, const char *name,
                            const char *line, wb_error *error)
{
    const char *text = wb_pool_text(repository->pool, "%s%s", line, line[0] != '\0' ? "\n" : "");
    const char *path = below(repository, folder, name);
    const int out = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    const wb_status status = out >= 0 && write(out, text, strlen(text)) == (ssize_t)strlen(text)
                                 ? WB_OK
                                 : wb_fail_errno(error, WB_BAD_INPUT, "cannot write %s", path);
    if (out >= 0) {
        close(out);
    }
    return status;
}

/* `git worktree` would leave a record in the original, and `git clone` of a shallow one would lack
 * the commits that no branch holds. */
static wb_status borrow_history(const wb_repository *repository, const char *commit,
                                const char *folder, wb_error *error)
{
    const wb_repository outside = {repository->pool, repository->interrupted, .top = "/"};
    const char *format = strlen(commit) > 40 ? "--object-format=sha256" : "--object-format=sha1";
    const char *objects;
    const char *shallow;
    wb_texts lines;
    WB_TRY(wb_git(&outside,
                  WB_WORDS("-c", "init.defaultRefFormat=files", "init", "--quiet",
                           "--template=", format, folder),
                  '\n', &lines, error));
    WB_TRY(git_path(repository, "objects", &objects, error));
    WB_TRY(write_line(repository, folder, ".git/objects/info/alternates", objects, error));
    WB_TRY(write_line(repository, folder, ".git/HEAD", commit, error));
    WB_TRY(wb_git(repository,
                  WB_WORDS("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"), '\n',
                  &lines, error));
    WB_TRY(write_line(repository, folder, ".git/packed-refs",
                      wb_texts_join(repository->pool, &lines, "\n"), error));
    WB_TRY(git_path(repository, "shallow", &shallow, error));
    struct stat facts;
    return stat(shallow, &facts) == 0
               ? copy_file(shallow, &facts, below(repository, folder, ".git/shallow"), error)
               : WB_OK;
}

/* The original does the work, since it has the filters, and can fetch what a partial clone lacks.
 * `how` is -u for the files too, or -i for the index alone. */
static wb_status read_tree(const wb_repository *repository, const char *commit, const char *folder,
                           const char *how, wb_error *error)
{
    WB_TRY(borrow_history(repository, commit, folder, error));
    wb_repository redirected = *repository;
    redirected.top = folder;
    redirected.index = below(repository, folder, ".git/index");
    wb_texts none;
    return wb_git(&redirected,
                  WB_WORDS("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c",
                           "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", "read-tree",
                           "--reset", "--no-recurse-submodules", how, commit),
                  '\n', &none, error);
}

/* False when there is no repository in that folder of the working tree. */
static bool find_nested(const wb_repository *repository, const char *path, wb_repository *nested)
{
    *nested = *repository;
    nested->top = below(repository, repository->top, path);
    nested->git_dir = below(repository, nested->top, ".git");
    return access(nested->git_dir, F_OK) == 0;
}

static wb_status check_out_submodule(const wb_repository *repository, const char *path,
                                     const char *commit, const char *folder, wb_error *error)
{
    wb_repository nested;
    if (!find_nested(repository, path, &nested)) {
        /* Git keeps the history of one that has since been removed. */
        WB_TRY(git_path(repository, below(repository, "modules", path), &nested.git_dir, error));
        nested.top = nested.git_dir;
    }
    if (access(nested.git_dir, F_OK) != 0) {
        return WB_OK;
    }
    wb_status status = wb_git_resolve(&nested, commit, &commit, error);
    if (status == WB_OK) {
        status = wb_checkout_commit(&nested, commit, below(repository, folder, path), error);
    }
    if (status == WB_BAD_INPUT) {
        wb_error_prefix(error, "the submodule %s", path);
    }
    return status;
}

wb_status wb_checkout_commit(const wb_repository *repository, const char *commit,
                             const char *folder, wb_error *error)
{
    static const char submodule[] = "160000 commit ";
    WB_TRY(read_tree(repository, commit, folder, "-u", error));
    if (access(below(repository, folder, ".gitmodules"), F_OK) != 0) {
        return WB_OK;
    }
    wb_texts entries;
    WB_TRY(wb_git(repository, WB_WORDS("ls-tree", "-r", "-z", commit), '\0', &entries, error));
    for (size_t at = 0; at < entries.count; at++) {
        if (strncmp(entries.items[at], submodule, strlen(submodule)) == 0) {
            const char *id = entries.items[at] + strlen(submodule);
            const int length = (int)strcspn(id, "\t");
            WB_TRY(check_out_submodule(repository, id + length + 1,
                                       wb_pool_text(repository->pool, "%.*s", length, id), folder,
                                       error));
        }
    }
    return WB_OK;
}

/* A failure shows when the file itself is made. */
static void make_parents(char *path, size_t existing_length)
{
    for (char *slash = path + existing_length; (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

static wb_status copy_link(const char *from, const char *to, wb_error *error)
{
    char target[PATH_MAX] = "";
    return readlink(from, target, sizeof target - 1) >= 0 && symlink(target, to) == 0
               ? WB_OK
               : wb_fail_errno(error, WB_BAD_INPUT, "cannot copy %s to %s", from, to);
}

static wb_status copy_entry(const wb_repository *repository, const char *path, const char *folder,
                            wb_error *error)
{
    const char *from = below(repository, repository->top, path);
    char *to = (char *)below(repository, folder, path);
    struct stat facts;
    /* The index still lists a deleted file, and lists one with a conflict several times. */
    if (lstat(to, &facts) == 0 || lstat(from, &facts) != 0) {
        return WB_OK;
    }
    make_parents(to, strlen(folder));
    if (S_ISREG(facts.st_mode)) {
        return copy_file(from, &facts, to, error);
    }
    if (S_ISLNK(facts.st_mode)) {
        return copy_link(from, to, error);
    }
    wb_repository nested;
    return find_nested(repository, path, &nested) ? wb_checkout_working_tree(&nested, to, error)
                                                  : WB_OK;
}

wb_status wb_checkout_working_tree(const wb_repository *repository, const char *folder,
                                   wb_error *error)
{
    wb_texts paths;
    /* CMake's cache names the folder that it was made in, so a copy of it is of no use. */
    WB_TRY(wb_git(repository,
                  WB_WORDS("ls-files", "-z", "--cached", "--others", "--exclude-standard",
                           "--exclude=CMakeCache.txt"),
                  '\0', &paths, error));
    const char *head;
    const wb_status status = wb_git_resolve(repository, "HEAD", &head, error);
    /* A nested repository may have no commit yet. */
    if (status == WB_BAD_INPUT) {
        mkdir(folder, 0777);
    } else {
        WB_TRY(status == WB_OK ? read_tree(repository, head, folder, "-i", error) : status);
    }
    for (size_t at = 0; at < paths.count; at++) {
        WB_TRY(*repository->interrupted != 0
                   ? wb_fail(error, WB_FAILED, "interrupted")
                   : copy_entry(repository, paths.items[at], folder, error));
    }
    return WB_OK;
}
