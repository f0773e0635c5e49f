/* An outline as one HTML page. Text and tables need no script; the scripts of page/ draw the
 * charts. */
#include "base/units.h"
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

static void put_each(FILE *out, const char *before, const wb_texts *texts, const char *after)
{
    for (size_t at = 0; at < texts->count; at++) {
        put_between(out, before, texts->items[at], after);
    }
}

static bool is_figure_column(const wb_block *table, size_t column)
{
    return column < table->columns.count && table->columns.items[column][0] == '>';
}

static void put_table(FILE *out, const wb_block *table)
{
    fputs("<div class=\"scroll\"><table>\n<thead><tr>", out);
    for (size_t at = 0; at < table->columns.count; at++) {
        const bool figures = is_figure_column(table, at);
        put_between(out, figures ? "<th class=\"n\">" : "<th>", table->columns.items[at] + figures,
                    "</th>");
    }
    fputs("</tr></thead>\n<tbody>\n<tr>", out);
    for (size_t at = 0; at < table->cell_count; at++) {
        const wb_cell *cell = &table->cells[at];
        fputs(at > 0 && cell->column == 0 ? "</tr>\n<tr>" : "", out);
        fputs(is_figure_column(table, cell->column) ? "<td class=\"n\"" : "<td", out);
        put_between(out, " data-mark=\"", cell->mark, "\"");
        if (cell->bar > 0 && cell->bar <= 1) {
            fprintf(out, " style=\"--bar:%.3f\"", cell->bar);
        }
        fputc('>', out);
        put_text(out, cell->text);
        put_between(out, " <small>", cell->aside, "</small>");
        fputs("</td>", out);
    }
    fputs("</tr>\n</tbody></table></div>\n", out);
}

static void put_block(FILE *out, const wb_block *block)
{
    const bool folded = block->size == WB_FOLDED;
    fprintf(out, "<%s class=\"block %s%s\">", folded ? "details" : "div",
            wb_format_choice(WB_BLOCK_NAMES, block->type).text,
            block->size == WB_HALF ? " half" : "");
    put_between(out, folded ? "<summary>" : "<h3>", block->title,
                folded ? "</summary>\n" : "</h3>\n");
    put_between(out, "<p class=\"lead\">", block->lead, "</p>\n");
    if (block->type == WB_BLOCK_TABLE) {
        put_table(out, block);
    } else if (block->type == WB_BLOCK_CHART) {
        fputs("<div class=\"plot\"><canvas role=\"img\"", out);
        put_between(out, " aria-label=\"Chart: ", block->title, "\"");
        fputs("></canvas></div>\n<script type=\"application/json\">", out);
        wb_chart_write(out, &block->chart);
        fputs("</script>\n", out);
    } else if (block->type == WB_BLOCK_GRAPH) {
        fputs("<script type=\"application/json\">", out);
        wb_write_script_data(out, block->text);
        fputs("</script>\n", out);
    } else if (block->type == WB_BLOCK_CODE) {
        put_between(out, "<pre>", block->text, "</pre>\n");
    } else {
        put_between(out, "<p>", block->text, "</p>\n");
    }
    put_each(out, "<p class=\"note\">", &block->notes, "</p>\n");
    put_each(out, "<p class=\"warning\">", &block->warnings, "</p>\n");
    fputs(folded ? "</details>\n" : "</div>\n", out);
}

static void put_section(FILE *out, const wb_section *section)
{
    put_between(out, "<section id=\"", section->anchor, "\">\n");
    put_between(out, "<h2>", section->title, "</h2>\n");
    put_between(out, "<p class=\"lead\">", section->lead, "</p>\n");
    for (size_t at = 0; at < section->count; at++) {
        put_block(out, section->blocks[at]);
    }
    fputs("</section>\n", out);
}

static void put_head(FILE *out, const wb_outline *outline)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n",
          out);
    put_between(out, "<title>", outline->title, "</title>\n");
    fprintf(out, "<style>\n%s</style>\n</head>\n", (const char *)wb_asset_page_style);
}

void wb_outline_html(FILE *out, const wb_outline *outline)
{
    put_head(out, outline);
    put_between(out, "<body>\n<header>\n<h1>", outline->title, "</h1>\n<ul>");
    put_each(out, "<li>", &outline->facts, "</li>");
    fputs("</ul>\n</header>\n<nav>", out);
    for (size_t at = 0; at < outline->count; at++) {
        put_between(out, "<a href=\"#", outline->sections[at]->anchor, "\">");
        put_between(out, "", outline->sections[at]->title, "</a>");
    }
    fputs("</nav>\n<main>\n<noscript><p class=\"warning\">The charts need JavaScript. The tables "
          "hold their figures.</p></noscript>\n",
          out);
    put_each(out, "<p class=\"warning\">", &outline->warnings, "</p>\n");
    for (size_t at = 0; at < outline->count; at++) {
        put_section(out, outline->sections[at]);
    }
    put_between(out,
                "</main>\n<footer><details><summary>The charts are drawn by Chart.js, under this "
                "licence</summary><pre>",
                (const char *)wb_asset_chart_licence, "</pre></details></footer>\n");
    fprintf(out, "<script>\n%s\n</script>\n<script>\n%s</script>\n</body>\n</html>\n",
            (const char *)wb_asset_chart_library, (const char *)wb_asset_page_script);
}
