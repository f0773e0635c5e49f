/* An outline as one HTML page. Text and tables need no script; page/page.js draws the charts. */
#include "report/assets.h"
#include "report/outline.h"

#include <string.h>

static void put_text(FILE *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if (strchr("<>&\"", *text) != NULL) {
            fprintf(out, "&#%d;", *text);
        } else {
            fputc((unsigned char)*text < ' ' && *text != '\n' ? ' ' : *text, out);
        }
    }
}

/* Writes nothing for empty text. */
static void put_between(FILE *out, const char *before, const char *text, const char *after)
{
    if (text[0] != '\0') {
        fputs(before, out);
        put_text(out, text);
        fputs(after, out);
    }
}

static void put_each(FILE *out, const char *before, const json_t *texts, const char *after)
{
    size_t at;
    const json_t *text;
    json_array_foreach (texts, at, text) {
        put_between(out, before, json_string_value(text), after);
    }
}

static bool is_figure_column(const json_t *table, size_t column)
{
    const char *heading =
        json_string_value(json_array_get(json_object_get(table, "columns"), column));
    return heading != NULL && heading[0] == '>';
}

static void put_row(FILE *out, const json_t *table, const json_t *row)
{
    size_t column;
    const json_t *cell;
    fputs("<tr>", out);
    json_array_foreach (row, column, cell) {
        fputs(is_figure_column(table, column) ? "<td class=\"n\"" : "<td", out);
        put_between(out, " data-mark=\"", wb_json_text(cell, "mark"), "\"");
        fputc('>', out);
        put_text(out, wb_json_text(cell, "text"));
        put_between(out, " <small>", wb_json_text(cell, "aside"), "</small>");
        fputs("</td>", out);
    }
    fputs("</tr>\n", out);
}

static void put_table(FILE *out, const json_t *table)
{
    size_t at;
    const json_t *item;
    fputs("<div class=\"scroll\"><table>\n<thead><tr>", out);
    json_array_foreach (json_object_get(table, "columns"), at, item) {
        const bool figures = is_figure_column(table, at);
        fputs(figures ? "<th class=\"n\">" : "<th>", out);
        put_text(out, json_string_value(item) + figures);
        fputs("</th>", out);
    }
    fputs("</tr></thead>\n<tbody>\n", out);
    json_array_foreach (json_object_get(table, "rows"), at, item) {
        put_row(out, table, item);
    }
    fputs("</tbody></table></div>\n", out);
}

/* With no '<' in it, JSON cannot end its script element. */
static int put_script_json(const char *text, size_t length, void *out)
{
    for (size_t at = 0; at < length; at++) {
        if (text[at] == '<') {
            fputs("\\u003c", out);
        } else {
            fputc(text[at], out);
        }
    }
    return 0;
}

static void put_chart(FILE *out, const json_t *block)
{
    fputs("<div class=\"plot\"><canvas role=\"img\"", out);
    put_between(out, " aria-label=\"Chart: ", wb_json_text(block, "title"), "\"");
    fputs("></canvas></div>\n<script type=\"application/json\">", out);
    json_dump_callback(json_object_get(block, "chart"), put_script_json, out,
                       JSON_COMPACT | JSON_REAL_PRECISION(7));
    fputs("</script>\n", out);
}

static void put_block(FILE *out, const json_t *block)
{
    const char *type = wb_json_text(block, "type");
    const uint64_t layout = wb_json_count(block, "layout");
    const bool folded = layout == WB_LAYOUT_FOLDED;
    fprintf(out, "<%s class=\"block %s%s\">", folded ? "details" : "div", type,
            layout == WB_LAYOUT_HALF ? " half" : "");
    put_between(out, folded ? "<summary>" : "<h3>", wb_json_text(block, "title"),
                folded ? "</summary>\n" : "</h3>\n");
    put_between(out, "<p class=\"lead\">", wb_json_text(block, "lead"), "</p>\n");
    if (strcmp(type, "table") == 0) {
        put_table(out, block);
    } else if (strcmp(type, "chart") == 0) {
        put_chart(out, block);
    } else if (strcmp(type, "code") == 0) {
        put_between(out, "<pre>", wb_json_text(block, "text"), "</pre>\n");
    } else {
        put_between(out, "<p>", wb_json_text(block, "text"), "</p>\n");
    }
    put_each(out, "<p class=\"note\">", json_object_get(block, "notes"), "</p>\n");
    fputs(folded ? "</details>\n" : "</div>\n", out);
}

static bool has_blocks(const json_t *section)
{
    return json_array_size(json_object_get(section, "blocks")) > 0;
}

static void put_section(FILE *out, const json_t *section)
{
    put_between(out, "<section id=\"", wb_json_text(section, "anchor"), "\">\n");
    put_between(out, "<h2>", wb_json_text(section, "title"), "</h2>\n");
    put_between(out, "<p class=\"lead\">", wb_json_text(section, "lead"), "</p>\n");
    size_t at;
    const json_t *block;
    json_array_foreach (json_object_get(section, "blocks"), at, block) {
        put_block(out, block);
    }
    fputs("</section>\n", out);
}

static void put_head(FILE *out, const json_t *outline)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n",
          out);
    put_between(out, "<title>", wb_json_text(outline, "title"), "</title>\n");
    fprintf(out, "<style>\n%s</style>\n</head>\n", (const char *)wb_asset_page_style);
}

void wb_outline_html(FILE *out, const json_t *outline)
{
    const json_t *sections = json_object_get(outline, "sections");
    size_t at;
    const json_t *section;
    put_head(out, outline);
    put_between(out, "<body>\n<header>\n<h1>", wb_json_text(outline, "title"), "</h1>\n<ul>");
    put_each(out, "<li>", json_object_get(outline, "facts"), "</li>");
    fputs("</ul>\n</header>\n<nav>", out);
    json_array_foreach (sections, at, section) {
        if (has_blocks(section)) {
            put_between(out, "<a href=\"#", wb_json_text(section, "anchor"), "\">");
            put_between(out, "", wb_json_text(section, "title"), "</a>");
        }
    }
    fputs("</nav>\n<main>\n<noscript><p class=\"warning\">The charts need JavaScript. The tables "
          "hold their figures.</p></noscript>\n",
          out);
    put_each(out, "<p class=\"warning\">", json_object_get(outline, "warnings"), "</p>\n");
    json_array_foreach (sections, at, section) {
        if (has_blocks(section)) {
            put_section(out, section);
        }
    }
    put_between(out,
                "</main>\n<footer><details><summary>The charts are drawn by Chart.js, under this "
                "licence</summary><pre>",
                (const char *)wb_asset_chart_licence, "</pre></details></footer>\n");
    fprintf(out, "<script>\n%s\n</script>\n<script>\n%s</script>\n</body>\n</html>\n",
            (const char *)wb_asset_chart_library, (const char *)wb_asset_page_script);
}
