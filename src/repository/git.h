/* Asks git about a repository. Nothing here changes one. */
#ifndef WB_REPOSITORY_GIT_H
#define WB_REPOSITORY_GIT_H

#include "base/pool.h"

#include <signal.h>

typedef struct wb_repository {
    wb_pool *pool; /* of all answers */
    const volatile sig_atomic_t *interrupted;
    const char *git_dir;
    const char *top;   /* of its working tree */
    const char *index; /* in place of its own, or NULL */
} wb_repository;

/* Fills in the paths of the repository around the working directory. It then drops GIT_DIR and its
 * like from the environment: under a hook they would lead a build back to this repository. */
wb_status wb_repository_find(wb_repository *repository, wb_error *error);

#define WB_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Runs `git WORDS` at the top, and splits its output at `separator`, which is '\n' or '\0'.
 * WB_BAD_INPUT, with git's own words, when that fails. */
wb_status wb_git(const wb_repository *repository, const char *const *words, char separator,
                 wb_texts *items, wb_error *error);

/* The first line of that output, or "". */
wb_status wb_git_line(const wb_repository *repository, const char *const *words, const char **line,
                      wb_error *error);

/* The full id of the commit that `ref` names. */
wb_status wb_git_resolve(const wb_repository *repository, const char *ref, const char **commit,
                         wb_error *error);

/* What to add to a message about missing history: advice for a shallow clone, and else "". */
const char *wb_git_shallow_advice(const wb_repository *repository);

/* A short id and the subject, for messages. */
const char *wb_git_describe(const wb_repository *repository, const char *commit);

#endif
