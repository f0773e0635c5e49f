#include "report/trip_table.h"

#include "base/units.h"
#include "report/table.h"

static void add_part(wb_table *table, double part_ns, double trip_ns)
{
    if (part_ns > 0 && trip_ns >= part_ns) {
        wb_table_extend(table, "\t%s %3.0f%%", wb_format_ns(part_ns).text, 100 * part_ns / trip_ns);
    } else {
        wb_table_extend(table, "\t-");
    }
}

static void add_rows(wb_table *table, const wb_point *point, bool with_card)
{
    for (size_t at = 0; at < point->trip_part_count; at++) {
        const wb_trip_parts *parts = &point->trip_parts[at];
        wb_table_row(table, "%s\t%s\t%s", at == 0 ? point->id : "", parts->trips,
                     wb_format_ns(parts->trip_ns).text);
        add_part(table, parts->sender_ns, parts->trip_ns);
        if (with_card) {
            add_part(table, parts->card_ns, parts->trip_ns);
        }
        add_part(table, parts->wire_ns, parts->trip_ns);
        add_part(table, parts->receiver_ns, parts->trip_ns);
    }
}

void wb_write_trip_table(FILE *out, const wb_document *document)
{
    bool any = false;
    bool with_card = false;
    for (size_t at = 0; at < document->point_count; at++) {
        const wb_point *point = &document->points[at];
        any = any || point->trip_part_count > 0;
        for (size_t part = 0; part < point->trip_part_count; part++) {
            with_card = with_card || point->trip_parts[part].card_ns > 0;
        }
    }
    if (!any) {
        return;
    }
    wb_table table = {.align = with_card ? "llrrrrr" : "llrrrr"};
    wb_table_row(&table, "%s", "");
    wb_table_row(&table, "Where a trip's time goes (a round trip's parts are of both ways)");
    wb_table_row(&table, "\ttrips\twhole\tsender%s\twire\treceiver", with_card ? "\tcards" : "");
    for (size_t at = 0; at < document->point_count; at++) {
        add_rows(&table, &document->points[at], with_card);
    }
    wb_table_write(&table, out);
}
