/* Builds commits of the user's repository, for `gate` and `bisect`. */
#ifndef WB_CLI_BUILDING_H
#define WB_CLI_BUILDING_H

#include "cli/cli.h"
#include "controller/sides.h"
#include "repository/git.h"

typedef struct wb_recipe {
    const char *command; /* NULL for a Python plugin that needs no build */
    const char *product; /* below the top of a checkout */
    bool is_program;     /* a wirebench, and no plugin */
    wb_repository repository;
} wb_recipe;

/* --build, --plugin and --program, as an argp child. Its input is a zeroed wb_recipe. */
extern const struct argp wb_recipe_flags;

/* Finds the repository. From here on an interrupt is an error, so the caller can clean up. */
wb_status wb_recipe_start(wb_recipe *recipe, wb_error *error);

typedef struct wb_build {
    const char *commit; /* NULL for the working tree */
    const char *cache;  /* optional: a folder that keeps a commit's build for next time */
    wb_side side;       /* the caller sets its name */
    const char *folder; /* holds the checkout and the log */
    int lock;           /* on that folder, if it is in the cache */
    bool broken;        /* the command failed, or did not make the product */
    bool kept;
} wb_build;

/* Checks out and builds. WB_BAD_INPUT if that fails. Remove the build even then. */
wb_status wb_build_make(const wb_recipe *recipe, wb_build *build, wb_error *error);

/* Shows the last lines of a broken build on standard error; does nothing for another. */
void wb_build_show_failure(const wb_build *build);

/* Removes its folder, unless the cache keeps it. Takes one that was never made. */
void wb_build_remove(wb_build *build);

#endif
