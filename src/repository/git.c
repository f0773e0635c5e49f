#include "repository/git.h"

#include "repository/process.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static wb_texts read_items(wb_pool *pool, int fd, char separator)
{
    const off_t size = lseek(fd, 0, SEEK_END);
    const size_t room = size > 0 ? (size_t)size : 0;
    char *text = wb_pool_alloc(pool, room + 1, 1);
    const ssize_t length = pread(fd, text, room, 0);
    wb_texts items = {0};
    for (char *at = text; at < text + length; at++) {
        *WB_APPEND(pool, items.items, items.count) = at;
        at = strchrnul(at, separator);
        *at = '\0';
    }
    return items;
}

static const char *const *git_words(const wb_repository *repository, const char *const *words)
{
    wb_pool *pool = repository->pool;
    wb_texts all = {0};
    if (repository->index != NULL) {
        wb_texts_add(pool, &all, "env");
        wb_texts_add(pool, &all, wb_pool_text(pool, "GIT_INDEX_FILE=%s", repository->index));
    }
    wb_texts_add(pool, &all, "git");
    if (repository->git_dir != NULL) {
        wb_texts_add(pool, &all, wb_pool_text(pool, "--git-dir=%s", repository->git_dir));
        wb_texts_add(pool, &all, wb_pool_text(pool, "--work-tree=%s", repository->top));
    }
    for (; *words != NULL; words++) {
        wb_texts_add(pool, &all, *words);
    }
    *WB_APPEND(pool, all.items, all.count) = NULL;
    return all.items;
}

wb_status wb_git(const wb_repository *repository, const char *const *words, char separator,
                 wb_texts *items, wb_error *error)
{
    const wb_process git = {.words = git_words(repository, words),
                            .folder = repository->top,
                            .out = memfd_create("git", MFD_CLOEXEC),
                            .errors = memfd_create("git", MFD_CLOEXEC),
                            .interrupted = repository->interrupted};
    int exit_code = 0;
    wb_status status = git.out < 0 || git.errors < 0
                           ? wb_fail_errno(error, WB_FAILED, "cannot start git")
                           : wb_process_run(&git, &exit_code, error);
    *items = read_items(repository->pool, git.out, separator);
    if (exit_code != 0) {
        const wb_texts said = read_items(repository->pool, git.errors, '\n');
        status =
            wb_fail(error, WB_BAD_INPUT, "git: %s", wb_texts_join(repository->pool, &said, " "));
    }
    close(git.out);
    close(git.errors);
    return status;
}

wb_status wb_git_line(const wb_repository *repository, const char *const *words, const char **line,
                      wb_error *error)
{
    wb_texts lines;
    const wb_status status = wb_git(repository, words, '\n', &lines, error);
    *line = status == WB_OK && lines.count > 0 ? lines.items[0] : "";
    return status;
}

wb_status wb_repository_find(wb_repository *repository, wb_error *error)
{
    const wb_repository here = {repository->pool, repository->interrupted, .top = "."};
    const wb_status status =
        wb_git_line(&here, WB_WORDS("rev-parse", "--show-toplevel"), &repository->top, error);
    if (status == WB_BAD_INPUT) {
        wb_error_prefix(error, "run this in the working tree of a Git repository");
    }
    WB_TRY(status);
    WB_TRY(wb_git_line(&here, WB_WORDS("rev-parse", "--absolute-git-dir"), &repository->git_dir,
                       error));
    const char *const variables[] = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR",
                                     "GIT_PREFIX"};
    for (size_t at = 0; at < WB_COUNT(variables); at++) {
        unsetenv(variables[at]);
    }
    return WB_OK;
}

const char *wb_git_shallow_advice(const wb_repository *repository)
{
    const char *answer;
    wb_error unknown;
    wb_git_line(repository, WB_WORDS("rev-parse", "--is-shallow-repository"), &answer, &unknown);
    return strcmp(answer, "true") == 0
               ? "; this clone is shallow, and `git fetch --unshallow` gets the rest of its history"
               : "";
}

/* In two steps, because a suffix would become part of a ref such as :/TEXT. */
wb_status wb_git_resolve(const wb_repository *repository, const char *ref, const char **commit,
                         wb_error *error)
{
    const char *object = "";
    wb_status status =
        ref[0] == '-' || ref[0] == '^'
            ? WB_BAD_INPUT
            : wb_git_line(repository, WB_WORDS("rev-parse", "--verify", ref), &object, error);
    if (status == WB_OK) {
        const char *peeled = wb_pool_text(repository->pool, "%s^{commit}", object);
        status = wb_git_line(repository, WB_WORDS("rev-parse", "--verify", peeled), commit, error);
    }
    return status != WB_BAD_INPUT
               ? status
               : wb_fail(error, status, "there is no ref %s that names a commit%s", ref,
                         wb_git_shallow_advice(repository));
}

const char *wb_git_describe(const wb_repository *repository, const char *commit)
{
    const char *subject;
    wb_error unknown;
    wb_git_line(repository,
                WB_WORDS("log", "-1", "--no-show-signature", "--format=%s", commit, "--"), &subject,
                &unknown);
    char *text = (char *)wb_pool_text(repository->pool, "%.12s (%.200s)", commit, subject);
    for (char *at = text; *at != '\0'; at++) {
        *at = iscntrl((unsigned char)*at) ? (char)'?' : *at;
    }
    return text;
}
