#include "cli/help.h"

#include "base/numbers.h"
#include "base/suggest.h"

#include <stdlib.h>
#include <string.h>

#define COMMON_HEADING "Common flags:"
#define OTHER_HEADING "Other flags:"

/* argp shows the groups in this order, with the negative ones last. */
enum { COMMON_GROUP = 1, OTHER_GROUP = -2, ARGP_GROUP = -1, NO_SHORT_FORM = 0x100 };

static const wb_introduction *opening;

/* The flags of a parser and of all its children in one list, with a group for each heading. */
typedef struct flag_list {
    wb_pool *pool;
    struct argp_option *items;
    size_t count;
    wb_texts headings;
} flag_list;

void wb_help_introduce(const wb_introduction *introduction)
{
    opening = introduction;
}

static int group_of(flag_list *list, const char *heading)
{
    size_t at = 0;
    while (at < list->headings.count && strcmp(list->headings.items[at], heading) != 0) {
        at++;
    }
    const int group = strcmp(heading, OTHER_HEADING) == 0    ? OTHER_GROUP
                      : strcmp(heading, COMMON_HEADING) == 0 ? COMMON_GROUP
                                                             : COMMON_GROUP + 1 + (int)at;
    if (at == list->headings.count) {
        wb_texts_add(list->pool, &list->headings, heading);
        *WB_APPEND(list->pool, list->items, list->count) =
            (struct argp_option){.doc = heading, .group = group};
    }
    return group;
}

static bool is_among(wb_pool *pool, const char *names, const char *name)
{
    return names != NULL &&
           strstr(wb_pool_text(pool, " %s ", names), wb_pool_text(pool, " %s ", name));
}

static void add_flag(flag_list *list, const struct argp *owner, struct argp_option flag,
                     const char *heading)
{
    char *filtered = owner->help_filter ? owner->help_filter(flag.key, flag.doc, NULL) : NULL;
    if (filtered != NULL && filtered != flag.doc) {
        flag.doc = wb_pool_text(list->pool, "%s", filtered);
        free(filtered);
    }
    if (opening->common != NULL && (flag.flags & OPTION_ALIAS) == 0) {
        heading = is_among(list->pool, opening->common, flag.name) ? COMMON_HEADING
                  : heading != NULL                                ? heading
                                                                   : OTHER_HEADING;
    }
    if (is_among(list->pool, opening->unused, flag.name)) {
        flag.flags |= OPTION_HIDDEN;
    }
    /* Where no flags are singled out, those under no heading come first. */
    flag.group = heading != NULL ? group_of(list, heading) : COMMON_GROUP;
    *WB_APPEND(list->pool, list->items, list->count) = flag;
}

static void add_flags(flag_list *list, const struct argp *parser, const char *first_heading)
{
    const char *heading = first_heading;
    for (const struct argp_option *flag = parser->options;
         flag != NULL && (flag->name != NULL || flag->doc != NULL); flag++) {
        if (flag->name == NULL) {
            heading = flag->doc;
        } else {
            add_flag(list, parser, *flag, heading);
        }
    }
    for (const struct argp_child *child = parser->children; child && child->argp; child++) {
        add_flags(list, child->argp, child->header != NULL ? child->header : first_heading);
    }
}

static flag_list list_flags(const struct argp *parser)
{
    static const struct argp_option of_argp[] = {
        {"help", 'h', .doc = "show this help", .group = ARGP_GROUP},
        {"usage", NO_SHORT_FORM, .doc = "show only the names of the flags", .group = ARGP_GROUP},
        {"version", 'V', .doc = "show the version", .group = ARGP_GROUP}};
    flag_list list = {.pool = wb_pool_new()};
    add_flags(&list, parser, NULL);
    for (size_t at = 0; at < WB_COUNT(of_argp); at++) {
        *WB_APPEND(list.pool, list.items, list.count) = of_argp[at];
    }
    return list;
}

void wb_help_show(FILE *out, const struct argp *parser, const char *name)
{
    flag_list list = list_flags(parser);
    *WB_APPEND(list.pool, list.items, list.count) = (struct argp_option){0};
    const char *closing = strchrnul(parser->doc, '\v');
    const struct argp shown = {.options = list.items,
                               .args_doc = parser->args_doc,
                               .doc = wb_pool_text(list.pool, "%.*s\n\nExamples:\n  %s\n  %s%s",
                                                   (int)(closing - parser->doc), parser->doc,
                                                   opening->examples[0], opening->examples[1],
                                                   closing)};
    argp_help(&shown, out, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC, (char *)name);
    wb_pool_free(list.pool);
}

/* As getopt_long() would find it: by its whole name, or else by the start of one. */
static const struct argp_option *find_flag(const flag_list *list, const char *typed)
{
    const struct argp_option *found = NULL;
    for (const struct argp_option *flag = list->items; flag < list->items + list->count; flag++) {
        if (flag->name != NULL && (flag->flags & OPTION_DOC) == 0 &&
            strncmp(flag->name, typed, strlen(typed)) == 0) {
            found = found == NULL || strcmp(flag->name, typed) == 0 ? flag : found;
        }
    }
    while (found != NULL && (found->flags & OPTION_ALIAS) != 0) {
        found--;
    }
    return found;
}

static void refuse_flag(const struct argp_state *state, const flag_list *list, const char *word,
                        const char *typed)
{
    wb_texts names = {0};
    for (const struct argp_option *flag = list->items; flag < list->items + list->count; flag++) {
        if (flag->name != NULL && (flag->flags & (OPTION_DOC | OPTION_HIDDEN)) == 0) {
            wb_texts_add(list->pool, &names, flag->name);
        }
    }
    const char *hint = wb_suggest(list->pool, typed, &names, "--");
    if (hint[0] != '\0') {
        argp_error(state, "unrecognized option '%s'%s", word, hint);
    }
}

/* argp's own refusal cannot be added to, so the words are looked over before it reads them. */
static void check_flags(const struct argp_state *state, flag_list list, char **words)
{
    for (; *words != NULL && strcmp(*words, "--") != 0; words++) {
        const size_t dashes = WB_MIN(strspn(*words, "-"), 2);
        const size_t length = strcspn(*words + dashes, "=");
        if (dashes == 0 && (state->flags & ARGP_IN_ORDER) != 0) {
            return;
        }
        if (dashes == 0 || length == 0) {
            continue;
        }
        const char *typed = wb_pool_text(list.pool, "%.*s", (int)length, *words + dashes);
        const struct argp_option *flag = dashes == 2 ? find_flag(&list, typed) : NULL;
        if (flag == NULL) {
            refuse_flag(state, &list, *words, typed);
            return;
        }
        words += flag->arg != NULL && strchr(*words, '=') == NULL && words[1] != NULL;
    }
}

typedef struct parsing {
    const struct argp *parser;
    void *input;
} parsing;

static error_t parse_help(int key, __attribute__((unused)) char *text, struct argp_state *state)
{
    const parsing *self = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = self->input;
        state->name = basename(state->argv[0]); /* argp sets it only after this call */
        const flag_list list = list_flags(self->parser);
        check_flags(state, list, state->argv + 1);
        wb_pool_free(list.pool);
    } else if (key == 'h' || key == '?') {
        wb_help_show(stdout, self->parser, state->name);
        exit(EXIT_SUCCESS);
    }
    return ARGP_ERR_UNKNOWN;
}

void wb_help_parse(const struct argp *parser, int argc, char **argv, unsigned flags, void *input)
{
    /* These come before argp's own flags of the same names. */
    static const struct argp_option help[] = {
        {"help", 'h', .flags = OPTION_HIDDEN}, {.key = '?', .flags = OPTION_ALIAS}, {0}};
    const struct argp whole = {.options = help,
                               .parser = parse_help,
                               .children = (const struct argp_child[]){{.argp = parser}, {0}}};
    if (argp_parse(&whole, argc, argv, flags, NULL, &(parsing){parser, input}) != 0) {
        exit(argp_err_exit_status);
    }
}
