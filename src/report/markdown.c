/* An outline as GitHub-flavoured Markdown. */
#include "report/outline.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool is_alnum(char character)
{
    return isalnum((unsigned char)character) != 0;
}

/* Whether the character at `at` could start or end markup. What cannot is left alone, so that ids
 * such as udp_rtt/1KiB read well in the source and can be searched for. */
static bool could_be_markup(const char *text, const char *at)
{
    switch (*at) {
    case '_':
        return at == text || !is_alnum(at[-1]) || !is_alnum(at[1]);
    case ':':
        return at[1] != ' ' && at[1] != '\0' && !isdigit((unsigned char)at[1]);
    case '.':
        return at - text >= 3 && strncasecmp(at - 3, "www", 3) == 0;
    default:
        return strchr("\\`*[]|#~$", *at) != NULL;
    }
}

static void put_text(FILE *out, const char *text)
{
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '<' || *at == '>' || *at == '&') {
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", out);
        } else if (*at == '@') {
            /* No escape stops a mail link or a mention; a break in the text does. */
            fputs("@<!---->", out);
        } else if (iscntrl((unsigned char)*at)) {
            fputc(' ', out);
        } else {
            if (could_be_markup(text, at)) {
                fputc('\\', out);
            }
            fputc(*at, out);
        }
    }
}

/* Text that starts a line, where blanks, dashes and numbers would open a block. */
static void put_line(FILE *out, const char *before, const char *text, const char *after)
{
    while (*text != '\0' && (*text == ' ' || iscntrl((unsigned char)*text))) {
        text++;
    }
    if (*text == '\0') {
        return;
    }
    fputs(before, out);
    const size_t digits = strspn(text, "0123456789");
    const char next = text[digits];
    if (digits > 0 ? (next == '.' || next == ')') && !is_alnum(text[digits + 1])
                   : next == '-' || next == '+' || next == '=') {
        fprintf(out, "%.*s\\", (int)digits, text);
        text += digits;
    }
    put_text(out, text);
    fputs(after, out);
}

static void put_lines(FILE *out, const char *before, const json_t *lines, const char *after)
{
    size_t at;
    const json_t *line;
    json_array_foreach (lines, at, line) {
        put_line(out, before, json_string_value(line), after);
    }
}

static void put_cell(FILE *out, const json_t *cell)
{
    const char *mark = wb_json_text(cell, "mark");
    const bool strong = strcmp(mark, "invalid") == 0 || strcmp(mark, "failed") == 0 ||
                        strcmp(mark, "regressed") == 0 || strcmp(mark, "missed") == 0;
    fputs(strong ? " **" : " ", out);
    put_text(out, wb_json_text(cell, "text"));
    fputs(strong ? "**" : "", out);
    put_line(out, " (", wb_json_text(cell, "aside"), ")");
    fputs(" |", out);
}

static void put_table(FILE *out, const json_t *table)
{
    const json_t *columns = json_object_get(table, "columns");
    size_t at;
    const json_t *item;
    fputc('|', out);
    json_array_foreach (columns, at, item) {
        const char *heading = json_string_value(item);
        fputc(' ', out);
        put_text(out, heading + (heading[0] == '>'));
        fputs(" |", out);
    }
    fputs("\n|", out);
    json_array_foreach (columns, at, item) {
        fputs(json_string_value(item)[0] == '>' ? "--:|" : "---|", out);
    }
    json_array_foreach (json_object_get(table, "rows"), at, item) {
        fputs("\n|", out);
        for (size_t column = 0; column < json_array_size(item); column++) {
            put_cell(out, json_array_get(item, column));
        }
    }
    fputs("\n\n", out);
}

static void put_fence(FILE *out, size_t length, const char *after)
{
    for (; length > 0; length--) {
        fputc('`', out);
    }
    fputs(after, out);
}

static void put_code(FILE *out, const char *code)
{
    size_t fence = 3;
    for (const char *at = code; (at = strchr(at, '`')) != NULL;) {
        const size_t run = strspn(at, "`");
        fence = run >= fence ? run + 1 : fence;
        at += run;
    }
    put_fence(out, fence, "sh\n");
    fprintf(out, "%s\n", code);
    put_fence(out, fence, "\n\n");
}

static bool is_type(const json_t *block, const char *type)
{
    return strcmp(wb_json_text(block, "type"), type) == 0;
}

static void put_block(FILE *out, const json_t *block)
{
    put_line(out, "### ", wb_json_text(block, "title"), "\n\n");
    put_line(out, "", wb_json_text(block, "lead"), "\n\n");
    if (is_type(block, "table")) {
        put_table(out, block);
    } else if (is_type(block, "code")) {
        put_code(out, wb_json_text(block, "text"));
    } else {
        put_line(out, "", wb_json_text(block, "text"), "\n\n");
    }
    put_lines(out, "", json_object_get(block, "notes"), "\n\n");
}

static void put_section(FILE *out, const json_t *section)
{
    bool opened = false;
    size_t at;
    const json_t *block;
    json_array_foreach (json_object_get(section, "blocks"), at, block) {
        if (is_type(block, "chart") || is_type(block, "headline")) {
            continue;
        }
        if (!opened) {
            put_line(out, "## ", wb_json_text(section, "title"), "\n\n");
            put_line(out, "", wb_json_text(section, "lead"), "\n\n");
            opened = true;
        }
        put_block(out, block);
    }
}

void wb_outline_markdown(FILE *out, const json_t *outline)
{
    const json_t *facts = json_object_get(outline, "facts");
    put_line(out, "# ", wb_json_text(outline, "title"), "\n\n");
    put_lines(out, "- ", facts, "\n");
    fputs(json_array_size(facts) > 0 ? "\n" : "", out);
    put_lines(out, "> **Warning:** ", json_object_get(outline, "warnings"), "\n\n");
    size_t at;
    const json_t *section;
    json_array_foreach (json_object_get(outline, "sections"), at, section) {
        put_section(out, section);
    }
}
