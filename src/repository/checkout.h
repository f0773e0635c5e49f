/* Private copies of a repository's files, to build in. The repository is only read, so it stays as
 * it was however the program ends. Each copy is a repository of its own, which borrows the objects
 * and has the tags, so a build may call `git describe`. `folder` is absolute, and must not exist.
 */
#ifndef WB_REPOSITORY_CHECKOUT_H
#define WB_REPOSITORY_CHECKOUT_H

#include "repository/git.h"

/* A commit, with those of its submodules that the repository has fetched. */
wb_status wb_checkout_commit(const wb_repository *repository, const char *commit,
                             const char *folder, wb_error *error);

/* The working tree as it is now, with its submodules: all files that git does not ignore. */
wb_status wb_checkout_working_tree(const wb_repository *repository, const char *folder,
                                   wb_error *error);

#endif
