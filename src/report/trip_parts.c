/* Where the time of a trip went, by the kernel's timestamps. */
#include "report/sections.h"

static void add_part(wb_block *table, double ns, const wb_trip_parts *parts)
{
    wb_cell *cell = wb_add_cell(table, wb_name_time(ns).text);
    if (ns > 0) {
        cell->aside = wb_pool_text(table->pool, "%.0f%%", 100 * ns / parts->trip_ns);
        cell->bar = ns / parts->trip_ns;
    }
}

static void add_row(wb_block *table, const wb_entry *entry, const wb_trip_parts *parts, bool cards)
{
    wb_add_named_row(table, entry);
    wb_add_cell(table, wb_name_x(entry).text);
    wb_add_cell(table, parts->trips);
    wb_add_cell(table, wb_name_time(parts->trip_ns).text);
    add_part(table, parts->sender_ns, parts);
    add_part(table, parts->wire_ns, parts);
    add_part(table, parts->receiver_ns, parts);
    if (cards) {
        add_part(table, parts->card_ns, parts);
    }
}

static const char *say_parts(wb_pool *pool, const wb_entry *entry, const wb_trip_parts *parts)
{
    const double percent = 100 / parts->trip_ns;
    return wb_pool_text(
        pool,
        "The %s trips of %s take %s: %.0f%% in the sender, %.0f%% on the wire%s and %.0f%% in the "
        "receiver.",
        parts->trips, entry->point->id, wb_name_time(parts->trip_ns).text,
        percent * parts->sender_ns, percent * parts->wire_ns,
        parts->card_ns > 0 ? wb_pool_text(pool, ", %.0f%% in the cards", percent * parts->card_ns)
                           : "",
        percent * parts->receiver_ns);
}

static bool has_cards(const wb_group *group)
{
    bool found = false;
    for (size_t slot = 0; slot < group->count; slot++) {
        const wb_point *point = group->entries[slot]->point;
        for (size_t at = 0; at < point->trip_part_count; at++) {
            found |= point->trip_parts[at].card_ns > 0;
        }
    }
    return found;
}

static void add_group(wb_section *section, const wb_group *group, wb_texts *sentences)
{
    enum { MOST_SENTENCES = 4 };
    const bool cards = has_cards(group);
    wb_block *table = wb_add_table(section, WB_WIDE, group->title,
                                   "Transport|>At|Trips|>Whole trip|>Sender|>Wire|>Receiver");
    if (cards) {
        wb_texts_add(table->pool, &table->columns, ">Cards");
    }
    for (size_t slot = 0; slot < group->count; slot++) {
        const wb_entry *entry = group->entries[slot];
        for (size_t at = 0; entry->ok && at < entry->point->trip_part_count; at++) {
            const wb_trip_parts *parts = &entry->point->trip_parts[at];
            if (parts->trip_ns <= 0) {
                continue;
            }
            add_row(table, entry, parts, cards);
            if (sentences->count < MOST_SENTENCES) {
                wb_texts_add(table->pool, sentences, say_parts(table->pool, entry, parts));
            }
        }
    }
}

void wb_section_trip_parts(wb_outline *outline, const wb_series_index *index)
{
    wb_section *section = wb_add_section(outline, "parts", "Parts of a trip");
    section->lead = "The kernel stamps each message as it leaves and as it arrives. The wire is "
                    "the time between those stamps. A round trip’s parts are those of both ways.";
    wb_texts sentences = {0};
    for (size_t at = 0; at < index->group_count; at++) {
        add_group(section, index->groups[at], &sentences);
    }
    if (sentences.count > 0) {
        wb_block *answer = wb_add_answer(outline, section->title);
        answer->text = sentences.items[0];
        answer->notes = (wb_texts){sentences.items + 1, sentences.count - 1};
    }
}
