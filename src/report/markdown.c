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

static void put_lines(FILE *out, const char *before, const wb_texts *lines, const char *after)
{
    for (size_t at = 0; at < lines->count; at++) {
        put_line(out, before, lines->items[at], after);
    }
}

static void put_cell(FILE *out, const wb_cell *cell)
{
    const char *mark = cell->mark;
    const bool strong = strcmp(mark, "invalid") == 0 || strcmp(mark, "failed") == 0 ||
                        strcmp(mark, "regressed") == 0 || strcmp(mark, "missed") == 0;
    fputs(strong ? " **" : " ", out);
    put_text(out, cell->text);
    fputs(strong ? "**" : "", out);
    put_line(out, " (", cell->aside, ")");
    fputs(" |", out);
}

static void put_table(FILE *out, const wb_block *table)
{
    const wb_texts *columns = &table->columns;
    fputc('|', out);
    for (size_t at = 0; at < columns->count; at++) {
        fputc(' ', out);
        put_text(out, columns->items[at] + (columns->items[at][0] == '>'));
        fputs(" |", out);
    }
    fputs("\n|", out);
    for (size_t at = 0; at < columns->count; at++) {
        fputs(columns->items[at][0] == '>' ? "--:|" : "---|", out);
    }
    for (size_t at = 0; at < table->cell_count; at++) {
        fputs(table->cells[at].column == 0 ? "\n|" : "", out);
        put_cell(out, &table->cells[at]);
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

static void put_block(FILE *out, const wb_block *block)
{
    put_line(out, "### ", block->title, "\n\n");
    put_line(out, "", block->lead, "\n\n");
    if (block->type == WB_BLOCK_TABLE) {
        put_table(out, block);
    } else if (block->type == WB_BLOCK_CODE) {
        put_code(out, block->text);
    } else if (block->type == WB_BLOCK_ANSWER) {
        put_line(out, "**", block->text, "**\n\n");
    } else {
        put_line(out, "", block->text, "\n\n");
    }
    put_lines(out, "", &block->notes, "\n\n");
    put_lines(out, "> **Warning:** ", &block->warnings, "\n\n");
}

static void put_section(FILE *out, const wb_section *section)
{
    bool opened = false;
    for (size_t at = 0; at < section->count; at++) {
        const wb_block *block = section->blocks[at];
        if (block->type == WB_BLOCK_CHART || block->type == WB_BLOCK_GRAPH) {
            continue;
        }
        if (!opened) {
            put_line(out, "## ", section->title, "\n\n");
            put_line(out, "", section->lead, "\n\n");
            opened = true;
        }
        put_block(out, block);
    }
}

void wb_outline_markdown(FILE *out, const wb_outline *outline)
{
    put_line(out, "# ", outline->title, "\n\n");
    put_lines(out, "- ", &outline->facts, "\n");
    fputs(outline->facts.count > 0 ? "\n" : "", out);
    put_lines(out, "> **Warning:** ", &outline->warnings, "\n\n");
    for (size_t at = 0; at < outline->count; at++) {
        put_section(out, outline->sections[at]);
    }
}
