/* `wirebench bisect`: finds the commit of the user's repository that made a figure worse. */
#include "cli/bisect_search.h"
#include "cli/commands.h"
#include "cli/last_result.h"
#include "codec/bisection.h"

#include <string.h>

enum { GOOD = 0xa00, BAD };
enum { MOST_LISTED = 20 };

typedef struct request {
    wb_ab_request ab;
    wb_recipe recipe;
    const char *good;
    const char *bad;
} request;

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    request *asked = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &asked->recipe;
        state->child_inputs[1] = &asked->ab;
        return 0;
    case GOOD:
        if (asked->good != NULL) {
            argp_error(state, "give --good once");
        }
        asked->good = text;
        return 0;
    case BAD:
        asked->bad = text;
        return 0;
    case ARGP_KEY_END:
        if (asked->good == NULL) {
            argp_error(state, "give --good, a ref from before the change");
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){{"good", GOOD, "REF", 0, "a commit from before the change", 0},
                                     {"bad", BAD, "REF", 0, "one from after it (default HEAD)", 0},
                                     {0}},
    .parser = parse_flag,
    .doc =
        "Finds the first commit of this repository that made a figure worse.\v"
        "Commits are built in temporary copies, and compared as `wirebench ab` does. One that "
        "does not build is skipped. --budget is for each comparison, and --risk for the whole "
        "search.\n\n"
        "Exits 0 when it names a commit, and 4 when it can give only a range or finds no change.",
    .children =
        (const struct argp_child[]){{.argp = &wb_recipe_flags}, {.argp = &wb_ab_flags}, {0}}};

static wb_status list_suspects(const request *asked, wb_bisection *found, wb_suspects *suspects,
                               wb_error *error)
{
    const wb_repository *repository = &asked->recipe.repository;
    WB_TRY(wb_git_resolve(repository, asked->good, &found->good, error));
    WB_TRY(wb_git_resolve(repository, asked->bad, &found->bad, error));
    if (strcmp(found->good, found->bad) == 0) {
        return wb_fail(error, WB_BAD_INPUT, "%s and %s are the same commit", asked->good,
                       asked->bad);
    }
    wb_texts lines;
    const wb_status status =
        wb_git(repository, WB_WORDS("merge-base", "--is-ancestor", found->good, found->bad), '\n',
               &lines, error);
    if (status == WB_BAD_INPUT) {
        wb_error_set(error, "--good %s is no ancestor of --bad %s; `git merge-base` names one%s",
                     asked->good, asked->bad, wb_git_shallow_advice(repository));
    }
    WB_TRY(status);
    WB_TRY(wb_git(repository,
                  WB_WORDS("rev-list", "--reverse", "--topo-order", "--parents", found->bad,
                           "--not", found->good, "--"),
                  '\n', &lines, error));
    *suspects = wb_suspects_parse(wb_cli_pool(), &lines);
    return WB_OK;
}

static wb_status search(request *asked, wb_bisection *found, wb_error *error)
{
    wb_suspects suspects;
    WB_TRY(wb_recipe_start(&asked->recipe, error));
    WB_TRY(list_suspects(asked, found, &suspects, error));
    return wb_cli_bisect_search(&asked->recipe, &asked->ab, &suspects, found, error);
}

static void print_range(const wb_repository *repository, const wb_bisection *found)
{
    const wb_texts *commits = &found->candidates;
    printf("the first bad commit is one of these %zu, oldest first:\n", commits->count);
    for (size_t at = 0; at < commits->count; at++) {
        if (at < MOST_LISTED / 2 || commits->count - at <= MOST_LISTED / 2) {
            printf("  %s\n", wb_git_describe(repository, commits->items[at]));
        } else if (at == MOST_LISTED / 2) {
            printf("  and %zu more, then\n", commits->count - MOST_LISTED);
        }
    }
    puts(found->reason);
}

static void print_outcome(const wb_repository *repository, const wb_bisection *found)
{
    if (found->outcome == WB_BISECT_RANGE) {
        print_range(repository, found);
    } else if (found->outcome != WB_BISECT_FOUND) {
        printf("no commit is named: %s\n", found->reason);
    } else {
        printf("the first bad commit is %s\n  %s\n", found->first_bad,
               wb_git_describe(repository, found->first_bad));
        if (found->metric[0] != '\0') {
            printf("  %s of %s is %.1f%% worse than in its parent; from --good to --bad it is "
                   "%.1f%% worse\n",
                   found->metric, found->id, (found->ratio - 1) * 100,
                   (found->whole_ratio - 1) * 100);
        } else {
            printf("  %s\n", found->steps[found->step_count - 1].reason);
        }
    }
}

static void print_json(FILE *out, const void *found)
{
    wb_bisection_print(out, found);
}

int wb_command_bisect(int argc, char **argv)
{
    request asked = {.bad = "HEAD"};
    wb_cli_parse(&parser, argc, argv, &asked);
    wb_bisection found = {0};
    wb_error error;
    wb_status status = search(&asked, &found, &error);
    if (status != WB_OK) {
        return wb_cli_fail(status, &error);
    }
    found.warnings = *wb_cli_warnings();
    found.labels = *wb_cli_labels();
    wb_last_result_keep(print_json, &found);
    found.warnings = *wb_cli_warnings();
    if (asked.ab.json) {
        wb_bisection_print(stdout, &found);
    } else {
        print_outcome(&asked.recipe.repository, &found);
    }
    status = asked.ab.out != NULL ? wb_bisection_write(&found, asked.ab.out, &error) : WB_OK;
    if (status != WB_OK) {
        return wb_cli_fail(status, &error);
    }
    return found.outcome == WB_BISECT_FOUND ? WB_EXIT_OK : WB_EXIT_UNDECIDED;
}
