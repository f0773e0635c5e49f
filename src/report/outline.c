#include "report/outline.h"

#include <string.h>

wb_section *wb_add_section(wb_outline *outline, const char *anchor, const char *title)
{
    wb_section *section = wb_pool_alloc(outline->pool, 1, sizeof *section);
    *section = (wb_section){.pool = outline->pool, .anchor = anchor, .title = title, .lead = ""};
    return *WB_APPEND(outline->pool, outline->sections, outline->count) = section;
}

wb_block *wb_add_block(wb_section *section, wb_block_type type, wb_block_size size,
                       const char *title)
{
    wb_block *block = wb_pool_alloc(section->pool, 1, sizeof *block);
    *block = (wb_block){
        .pool = section->pool, .type = type, .size = size, .title = title, .lead = "", .text = ""};
    return *WB_APPEND(section->pool, section->blocks, section->count) = block;
}

wb_block *wb_add_table(wb_section *section, wb_block_size size, const char *title,
                       const char *columns)
{
    wb_block *table = wb_add_block(section, WB_BLOCK_TABLE, size, title);
    while (*columns != '\0') {
        const int length = (int)strcspn(columns, "|");
        wb_texts_add(table->pool, &table->columns,
                     wb_pool_text(table->pool, "%.*s", length, columns));
        columns += length + (columns[length] == '|');
    }
    return table;
}

wb_block *wb_add_chart(wb_section *section, wb_block_size size, const char *title, wb_chart_axis x,
                       wb_chart_axis y)
{
    wb_block *block = wb_add_block(section, WB_BLOCK_CHART, size, title);
    block->chart = (wb_chart){.pool = block->pool, .x = x, .y = y};
    return block;
}

wb_cell *wb_add_row(wb_block *table, const char *text)
{
    wb_cell *cell = WB_APPEND(table->pool, table->cells, table->cell_count);
    *cell = (wb_cell){.text = wb_pool_text(table->pool, "%s", text), .aside = "", .mark = ""};
    return cell;
}

wb_cell *wb_add_cell(wb_block *table, const char *text)
{
    wb_cell *cell = wb_add_row(table, text);
    cell->column = cell[-1].column + 1;
    return cell;
}

void wb_outline_prune(wb_outline *outline)
{
    size_t sections = 0;
    for (size_t slot = 0; slot < outline->count; slot++) {
        wb_section *section = outline->sections[sections] = outline->sections[slot];
        size_t kept = 0;
        for (size_t at = 0; at < section->count; at++) {
            const wb_block *block = section->blocks[kept] = section->blocks[at];
            kept += block->type < WB_BLOCK_TABLE
                        ? block->type == WB_BLOCK_HEADING || block->text[0] != '\0' ||
                              block->notes.count + block->warnings.count > 0
                        : block->cell_count > 0 || block->chart.has_figure;
        }
        section->count = kept;
        sections += kept > 0;
    }
    outline->count = sections;
}
