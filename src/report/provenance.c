/* Where the figures come from, and how to get them again. */
#include "report/sections.h"

#include <ctype.h>
#include <string.h>

static void add_fact(wb_outline *outline, const char *before, const char *text)
{
    if (text[0] != '\0') {
        wb_texts_addf(outline->pool, &outline->facts, "%s%s", before, text);
    }
}

static wb_texts facts_of(wb_pool *pool, const wb_document *document)
{
    const wb_fields *host = &document->host;
    const char *hypervisor = wb_fields_text(host, "virtualisation");
    const char *const all[][2] = {
        {"", document->date},
        {"", wb_fields_text(host, "cpu")},
        {"CPUs: ", wb_fields_text(host, "cpus")},
        {"Virtual: ", strcmp(hypervisor, "none") != 0 ? hypervisor : ""},
        {"Linux ", wb_fields_text(host, "kernel")},
        {"Tuning: ", wb_fields_text(wb_fields_group(host, "tuning"), "state")},
        {"Emulated link: ", wb_common_link(document)},
        {"Commit: ", wb_fields_text(&document->build, "commit")},
        {"", wb_fields_text(&document->build, "compiler")}};
    wb_texts known = {0};
    for (size_t at = 0; at < WB_COUNT(all); at++) {
        if (all[at][1][0] != '\0') {
            wb_texts_addf(pool, &known, "%s%s", all[at][0], all[at][1]);
        }
    }
    return known;
}

/* The top of the page states only what holds for every result. */
static void add_shared_facts(wb_outline *outline, const wb_series_index *index)
{
    wb_map seen = {0};
    size_t results = 0;
    for (size_t slot = 0; slot < index->source_count; slot++) {
        if (index->sources[slot].kind == WB_SOURCE_RESULT) {
            const wb_texts its = facts_of(outline->pool, &index->sources[slot].document);
            for (size_t at = 0; at < its.count; at++) {
                wb_map_use(outline->pool, &seen, its.items[at]);
            }
            results++;
        }
    }
    for (size_t at = 0; at < seen.count; at++) {
        add_fact(outline, "", seen.items[at]->uses >= results ? seen.items[at]->key : "");
    }
}

static void add_runs(wb_outline *outline, const wb_series_index *index)
{
    enum { MOST_NAMED = 4 };
    wb_pool *pool = outline->pool;
    if (index->source_count > MOST_NAMED) {
        add_fact(outline, "", "“Host and build” has each file’s date and labels");
        return;
    }
    for (size_t at = 0; at < index->source_count; at++) {
        const wb_source *source = &index->sources[at];
        const char *labels = wb_name_fields(pool, wb_source_labels(source));
        if (index->source_count == 1) {
            add_fact(outline, "Labels: ", labels);
        } else {
            add_fact(outline, wb_pool_text(pool, "%s: ", source->name),
                     wb_name_both(pool,
                                  source->kind == WB_SOURCE_RESULT ? source->document.date : "",
                                  labels));
        }
    }
}

/* Its hosts and builds as one text, to tell whether another source has the same. */
static const char *setup_of(wb_pool *pool, const wb_document *document)
{
    return wb_pool_text(pool, "%s\n%s\n%s\n%s", wb_name_fields(pool, &document->host),
                        wb_name_fields(pool, &document->build),
                        wb_name_fields(pool, &document->peer_host),
                        wb_name_fields(pool, &document->peer_build));
}

void wb_section_heading(wb_outline *outline, const wb_series_index *index,
                        const wb_history *history, const char *title)
{
    wb_pool *pool = outline->pool;
    wb_map hosts = {0};
    size_t points = 0;
    for (size_t at = 0; at < index->source_count; at++) {
        const wb_document *document = &index->sources[at].document;
        const char *host = wb_fields_text(&document->host, "name");
        points += document->point_count;
        if (host[0] != '\0') {
            wb_map_use(pool, &hosts, host);
        }
    }
    outline->title = wb_pool_text(pool, "wirebench%s%s", hosts.count > 0 ? " on " : "",
                                  wb_map_abridge(pool, &hosts, 3));
    if (title != NULL) {
        add_fact(outline, "", outline->title);
        outline->title = title;
    }
    if (history->run_count > index->source_count) {
        const char *first = wb_name_day(pool, history->runs[0].date);
        const char *last = wb_name_day(pool, history->runs[history->run_count - 1].date);
        wb_texts_addf(pool, &outline->facts, "%zu runs %s, of which the latest are shown whole",
                      history->run_count,
                      strcmp(first, last) == 0 ? wb_pool_text(pool, "on %s", first)
                                               : wb_pool_text(pool, "from %s to %s", first, last));
    } else {
        add_runs(outline, index);
    }
    add_shared_facts(outline, index);
    if (points > index->count) {
        add_fact(outline, "", "Where files share a point, the later one is shown");
    }
}

static const struct fact {
    bool of_build;
    const char *key;
    const char *label;
} facts[] = {{false, "name", "Host"},
             {false, "cpu", "CPU"},
             {false, "cpus", "CPUs"},
             {false, "architecture", "Architecture"},
             {false, "virtualisation", "Virtualisation"},
             {false, "os", "System"},
             {false, "kernel", "Kernel"},
             {false, "governor", "Governor"},
             {false, "clock_source", "Clock source"},
             {false, "socket_limits", "Socket limits"},
             {false, "tuning", "Tuning"},
             {true, "version", "wirebench"},
             {true, "commit", "Commit"},
             {true, "compiler", "Compiler"},
             {true, "type", "Build type"},
             {true, "flags", "Flags"}};

static void add_host_table(wb_section *section, const wb_source *source)
{
    const wb_document *document = &source->document;
    const bool two = document->peer_host.count > 0;
    wb_block *table =
        wb_add_table(section, WB_WIDE, source->name, two ? "Fact|Near end|Far end" : "Fact|Value");
    if (document->date[0] != '\0') {
        wb_add_row(table, "Date");
        wb_add_cell(table, document->date);
    }
    for (const struct fact *fact = facts; fact < facts + WB_COUNT(facts); fact++) {
        const wb_field *near =
            wb_fields_find(fact->of_build ? &document->build : &document->host, fact->key);
        const wb_field *far = wb_fields_find(
            fact->of_build ? &document->peer_build : &document->peer_host, fact->key);
        if (near != NULL || far != NULL) {
            wb_add_row(table, fact->label);
            wb_add_cell(table, wb_name_field(table->pool, near));
            if (two) {
                wb_add_cell(table, wb_name_field(table->pool, far));
            }
        }
    }
}

/* So that a POSIX shell reads it back as one word, unchanged. */
static const char *shell_word(wb_pool *pool, const char *word, bool first)
{
    char *quoted = wb_pool_alloc(pool, strlen(word) + 1, sizeof "'\\''");
    char *end = quoted;
    bool plain = word[0] != '\0';
    for (const char *at = word; *at != '\0'; at++) {
        plain &= isalnum((unsigned char)*at) || strchr(first ? "_-./" : "_-./,:=+%@", *at) != NULL;
        end = *at == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, at, 1);
    }
    return plain ? word : wb_pool_text(pool, "'%s'", quoted);
}

static void add_command(wb_section *section, const wb_texts *command)
{
    wb_texts words = {0};
    for (size_t at = 0; at < command->count; at++) {
        wb_texts_add(section->pool, &words, shell_word(section->pool, command->items[at], at == 0));
    }
    if (words.count > 0) {
        wb_block *block = wb_add_block(section, WB_BLOCK_CODE, WB_WIDE, "");
        block->lead = "To reproduce it:";
        block->text = wb_texts_join(section->pool, &words, " ");
    }
}

static void note_value(wb_pool *pool, wb_map *settings, const char *key, const char *value)
{
    if (value[0] != '\0') {
        wb_map_use(pool, &wb_map_use(pool, settings, key)->inner, value);
    }
}

/* Each setting, with the values that it takes over a series. */
static const char *name_settings(wb_pool *pool, const wb_series *series)
{
    wb_map settings = {0};
    for (size_t slot = 0; slot < series->count; slot++) {
        const wb_point *point = series->entries[slot]->point;
        if (!wb_point_is_ok(point)) {
            continue;
        }
        for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
            if (wb_settings[id].key != NULL && (wb_settings[id].traits & WB_IN_POINT) == 0) {
                note_value(pool, &settings, wb_settings[id].key,
                           wb_stored_setting(pool, point, id));
            }
        }
        note_value(pool, &settings, "options", wb_name_fields(pool, &point->spec.options));
        for (size_t at = 0; at < point->found.count; at++) {
            note_value(pool, &settings, point->found.items[at].key,
                       wb_name_field(pool, &point->found.items[at]));
        }
    }
    wb_map_sort(&settings);
    wb_texts phrases = {0};
    for (size_t at = 0; at < settings.count; at++) {
        wb_texts_addf(pool, &phrases, "%s: %s", settings.items[at]->key,
                      wb_map_join(pool, &settings.items[at]->inner, " or "));
    }
    return wb_texts_join(pool, &phrases, "; ");
}

static void add_settings(wb_section *section, const wb_series_index *index)
{
    wb_block *table =
        wb_add_table(section, WB_FOLDED, "Settings in force", "Bench|Transport|Settings");
    for (size_t slot = 0; slot < index->group_count; slot++) {
        const wb_group *group = index->groups[slot];
        for (size_t at = 0; at < group->series_count; at++) {
            const char *settings = name_settings(index->pool, group->series[at]);
            if (settings[0] != '\0') {
                wb_add_row(table, group->title);
                wb_add_cell(table, group->series[at]->line.name);
                wb_add_cell(table, settings);
            }
        }
    }
}

void wb_section_provenance(wb_outline *outline, const wb_series_index *index)
{
    wb_pool *pool = outline->pool;
    wb_section *section = wb_add_section(outline, "provenance", "Host and build");
    const wb_source *described = NULL;
    for (size_t at = 0; at < index->source_count; at++) {
        const wb_source *source = &index->sources[at];
        const wb_document *document = &source->document;
        if (source->kind != WB_SOURCE_RESULT) {
            continue;
        }
        if (described != NULL &&
            strcmp(setup_of(pool, document), setup_of(pool, &described->document)) == 0) {
            wb_add_block(section, WB_BLOCK_TEXT, WB_WIDE, source->name)->text =
                wb_pool_text(pool, "The same host and build as %s%s%s.", described->name,
                             document->date[0] != '\0' ? ", at " : "", document->date);
        } else {
            add_host_table(section, source);
            described = source;
        }
        if (document->labels.count > 0) {
            wb_texts_addf(pool, &section->blocks[section->count - 1]->notes, "Labels: %s",
                          wb_name_fields(pool, &document->labels));
        }
        add_command(section, &document->command);
    }
    add_settings(section, index);
}
