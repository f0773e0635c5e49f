/* `wirebench gate`: builds a base and the working tree of the user's repository, and runs `ab`. */
#include "base/file.h"
#include "cli/ab.h"
#include "cli/building.h"
#include "cli/commands.h"
#include "report/report.h"

#include <string.h>

enum { BASE = 0xa00, SUMMARY, CACHE, NEW };

typedef struct request {
    wb_ab_request ab;
    wb_recipe recipe;
    const char *base;
    const char *summary;
    const char *cache;
    char *built; /* stands for the working tree */
} request;

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    request *asked = state->input;
    wb_error error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &asked->recipe;
        state->child_inputs[1] = &asked->ab;
        return 0;
    case BASE:
        asked->base = text;
        return 0;
    case SUMMARY:
        wb_cli_check_flag(state, "--summary", wb_file_check_writable(text, &error), &error);
        asked->summary = text;
        return 0;
    case CACHE:
        asked->cache = text;
        return 0;
    case NEW:
        asked->built = (char *)wb_pool_text(wb_cli_pool(), "%s%s",
                                            strchr(text, '/') != NULL ? "" : "./", text);
        return 0;
    case ARGP_KEY_END:
        if (asked->base == NULL) {
            argp_error(state, "give --base, the ref to compare against, such as origin/main");
        } else if (asked->summary != NULL && asked->ab.out != NULL &&
                   wb_file_same(asked->summary, asked->ab.out)) {
            argp_error(state, "--summary and --out name the same file");
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"base", BASE, "REF", 0, "the commit to compare against", 0},
            {"summary", SUMMARY, "FILE", 0, "append the verdicts to FILE, as Markdown", 0},
            {"cache", CACHE, "DIR", 0, "keep the build of the base in DIR, and use it again", 0},
            {"new", NEW, "FILE", 0, "judge this finished build, in place of the working tree", 0},
            {0}},
    .parser = parse_flag,
    .doc = "Builds a base commit and the working tree of this repository, and judges one against "
           "the other as `wirebench ab` does.\v"
           "Both are built in temporary copies, so the repository stays as it is. Uncommitted and "
           "untracked files count, and ignored ones do not. As in ab, --count and --duration are "
           "those of one round, and --rounds is the most pairs that a point gets.\n\n"
           "Exits 0 for a pass, 1 for a regression, 2 when a side does not build, 4 when it cannot "
           "decide.",
    .children =
        (const struct argp_child[]){{.argp = &wb_recipe_flags}, {.argp = &wb_ab_flags}, {0}}};

static wb_status build_both(request *asked, wb_build builds[WB_SIDES], wb_error *error)
{
    wb_build *base = &builds[WB_OLD];
    wb_build *tree = &builds[WB_NEW];
    WB_TRY(wb_recipe_start(&asked->recipe, error));
    WB_TRY(wb_git_resolve(&asked->recipe.repository, asked->base, &base->commit, error));
    base->cache = asked->cache;
    base->side.name = asked->base;
    tree->side.name = asked->built != NULL ? "--new" : "the working tree";
    /* The working tree goes first, so that the user can go on editing it. */
    if (asked->built == NULL) {
        WB_TRY(wb_build_make(&asked->recipe, tree, error));
    } else if (asked->recipe.is_program) {
        char **words = wb_pool_alloc(wb_cli_pool(), 2, sizeof *words);
        words[0] = asked->built;
        tree->side.words = words;
    } else {
        tree->side.plugin = asked->built;
    }
    return wb_build_make(&asked->recipe, base, error);
}

static wb_status measure(request *asked, wb_comparison **verdicts, wb_error *error)
{
    wb_build builds[WB_SIDES] = {0};
    wb_status status = build_both(asked, builds, error);
    if (status == WB_OK) {
        asked->ab.sides[WB_OLD] = builds[WB_OLD].side;
        asked->ab.sides[WB_NEW] = builds[WB_NEW].side;
        status = wb_cli_ab_measure(&asked->ab, verdicts, error);
    }
    if (status == WB_OK && wb_fields_find(&(*verdicts)->labels, "base") == NULL) {
        wb_fields_set_text(wb_cli_pool(), &(*verdicts)->labels, "base", builds[WB_OLD].commit);
    }
    for (int side = 0; side < WB_SIDES; side++) {
        wb_build_show_failure(&builds[side]);
        wb_build_remove(&builds[side]);
    }
    return status;
}

static wb_status append_summary(const request *asked, wb_comparison *verdicts, wb_error *error)
{
    FILE *out = fopen(asked->summary, "ae");
    if (out == NULL) {
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot write %s", asked->summary);
    }
    const wb_source source = {
        .kind = WB_SOURCE_VERDICTS,
        .document = {.comparison = verdicts},
        .name = wb_pool_text(wb_cli_pool(), "%s against %s", asked->recipe.product, asked->base)};
    const wb_report_request report = {.format = WB_REPORT_MD,
                                      .sources = &source,
                                      .count = 1,
                                      .threshold_percent = verdicts->threshold_percent};
    const wb_status status = wb_report_write(wb_cli_pool(), out, &report, error);
    fputc('\n', out);
    const bool cut_short = ferror(out) != 0;
    return fclose(out) != 0 || cut_short
               ? wb_fail_errno(error, WB_BAD_INPUT, "cannot write %s", asked->summary)
               : status;
}

int wb_command_gate(int argc, char **argv)
{
    request asked = {0};
    wb_cli_parse(&parser, argc, argv, &asked);
    wb_comparison *verdicts = NULL;
    wb_error error;
    wb_status status = measure(&asked, &verdicts, &error);
    if (status != WB_OK) {
        return wb_cli_fail(status, &error);
    }
    const int exit_code = wb_cli_ab_conclude(&asked.ab, verdicts);
    wb_cli_flush();
    status = asked.summary != NULL ? append_summary(&asked, verdicts, &error) : WB_OK;
    return status == WB_OK ? exit_code : wb_cli_fail(status, &error);
}
