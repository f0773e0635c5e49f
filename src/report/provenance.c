/* Where the figures come from, and how to get them again. */
#include "report/naming.h"
#include "report/sections.h"
#include "report/warnings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void add_fact(json_t *outline, const char *before, const char *text, const char *after)
{
    if (text[0] != '\0') {
        wb_add(wb_list(outline, "facts"), "%s%s%s", before, text, after);
    }
}

static void add_facts(json_t *outline, const json_t *document)
{
    const json_t *host = json_object_get(document, "host");
    const json_t *build = json_object_get(document, "build");
    const char *hypervisor = wb_json_text(host, "virtualisation");
    add_fact(outline, "", wb_json_text(document, "date"), "");
    add_fact(outline, "", wb_json_text(host, "cpu"), "");
    if (wb_json_count(host, "cpus") > 0) {
        add_fact(outline, "CPUs: ", wb_format_count(wb_json_count(host, "cpus")).text, "");
    }
    add_fact(outline, "Virtual: ", strcmp(hypervisor, "none") != 0 ? hypervisor : "", "");
    add_fact(outline, "Linux ", wb_json_text(host, "kernel"), "");
    add_fact(outline, "Tuning: ", wb_json_text(json_object_get(host, "tuning"), "state"), "");
    add_fact(outline, "Commit: ", wb_json_text(build, "commit"), "");
    add_fact(outline, "", wb_json_text(build, "compiler"), "");
}

static void warn_of_build(json_t *warnings, const wb_source *source, const char *key)
{
    const json_t *build = json_object_get(source->document, key);
    const bool sanitised = wb_json_bool(build, "sanitised");
    if (sanitised || json_is_false(json_object_get(build, "optimised"))) {
        wb_add(warnings, "%s comes from %s build, so its figures are not results.",
               wb_source_name(source), sanitised ? "a sanitised" : "an unoptimised");
    }
}

static void add_warnings(json_t *warnings, const wb_series_index *index)
{
    for (size_t at = 0; at < index->source_count; at++) {
        const wb_source *source = &index->sources[at];
        if (strstr(wb_name_warning_kinds(source->document).text, "build") == NULL) {
            warn_of_build(warnings, source, "build");
        }
        warn_of_build(warnings, source, "peer_build");
        if (wb_json_bool(source->document, "interrupted")) {
            wb_add(warnings,
                   "The run in %s was interrupted. Its points have only the rounds that they got.",
                   wb_source_name(source));
        }
    }
    size_t bad = 0;
    size_t weak = 0;
    size_t edited = 0;
    for (size_t at = 0; at < index->count; at++) {
        bad += wb_entry_went_wrong(index->entries[at]);
        weak += index->entries[at]->ok && wb_has_weak_interval(index->entries[at]->point);
        edited += wb_cost_was_edited(index->entries[at]->cost);
    }
    if (edited > 0) {
        wb_add(warnings,
               "At %zu of %zu points the figure lies outside its own interval, so a file was "
               "edited after its run.",
               edited, index->count);
    }
    if (weak > 0) {
        wb_add(warnings,
               "%zu of %zu points had too few rounds for a 95%% interval. For figures to cite, run "
               "six rounds or more.",
               weak, index->count);
    }
    if (bad > 0) {
        wb_add(warnings,
               "%zu of %zu points %s invalid or failed, and without a figure. “Not measured” gives "
               "the reasons.",
               bad, index->count, bad == 1 ? "is" : "are");
    }
}

static const json_t *host_of(const wb_source *source)
{
    return json_object_get(source->document, "host");
}

static bool is_same_setup(const wb_source *a, const wb_source *b)
{
    static const char *const keys[] = {"host", "build", "peer_host", "peer_build"};
    bool same = true;
    for (size_t at = 0; at < WB_COUNT(keys); at++) {
        const json_t *first = json_object_get(a->document, keys[at]);
        const json_t *second = json_object_get(b->document, keys[at]);
        same &= first == second || json_equal(first, second);
    }
    return same;
}

void wb_section_heading(json_t *outline, const wb_series_index *index)
{
    const wb_source *latest = wb_latest_result(index->sources, index->source_count);
    json_t *hosts = json_object();
    size_t points = 0;
    bool alike = true;
    for (size_t at = 0; at < index->source_count; at++) {
        const wb_source *source = &index->sources[at];
        const char *name = wb_json_text(host_of(source), "name");
        points += json_array_size(wb_source_points(source));
        if (source->kind == WB_SOURCE_RESULT) {
            alike &= is_same_setup(source, latest);
            if (name[0] != '\0') {
                wb_list(hosts, name);
            }
        }
    }
    json_t *names = wb_join(wb_keys(hosts), ", ");
    wb_set(outline, "title", "wirebench%s%s", json_object_size(hosts) > 0 ? " on " : "",
           json_string_value(names));
    json_decref(names);
    json_decref(hosts);
    if (latest != NULL) {
        add_fact(outline, "From ", !alike ? wb_source_name(latest) : "", ", the last file:");
        add_facts(outline, latest->document);
    }
    if (points > index->count) {
        add_fact(outline, "", "Where files share a point, the later one is shown", "");
    }
    add_warnings(wb_list(outline, "warnings"), index);
    wb_list_warnings(index->sources, index->source_count, wb_list(outline, "warnings"),
                     wb_list(outline, "more_warnings"));
}

/* "a 1, b 2", in the order of the keys, so that the order in the file does not matter. */
static json_t *name_pairs(const json_t *object)
{
    json_t *keys = wb_sorted_keys(object);
    json_t *pairs = json_array();
    for (size_t at = 0; at < json_array_size(keys); at++) {
        const char *key = json_string_value(json_array_get(keys, at));
        json_t *value = wb_name_value(json_object_get(object, key), " ");
        wb_add(pairs, "%s=%s", key, json_string_value(value));
        json_decref(value);
    }
    json_decref(keys);
    return wb_join(pairs, ", ");
}

static json_t *name_fact(const json_t *value)
{
    return json_is_object(value) ? name_pairs(value) : wb_name_value(value, ", ");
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

static void add_host_table(json_t *section, const wb_source *source)
{
    const json_t *document = source->document;
    const bool two = json_object_get(document, "peer_host") != NULL;
    json_t *table =
        wb_add_table(section, WB_LAYOUT_WIDE, two ? "Fact|Near end|Far end" : "Fact|Value");
    wb_set(table, "title", "%s", wb_source_name(source));
    if (wb_json_text(document, "date")[0] != '\0') {
        json_t *row = wb_add_row(table);
        wb_add_cell(row, "Date");
        wb_add_cell(row, "%s", wb_json_text(document, "date"));
    }
    for (size_t at = 0; at < WB_COUNT(facts); at++) {
        const struct fact *fact = &facts[at];
        const json_t *near = json_object_get(document, fact->of_build ? "build" : "host");
        const json_t *far = json_object_get(document, fact->of_build ? "peer_build" : "peer_host");
        if (json_object_get(near, fact->key) != NULL || json_object_get(far, fact->key) != NULL) {
            json_t *row = wb_add_row(table);
            wb_add_cell(row, "%s", fact->label);
            wb_add_cell_of(row, name_fact(json_object_get(near, fact->key)));
            if (two) {
                wb_add_cell_of(row, name_fact(json_object_get(far, fact->key)));
            }
        }
    }
    wb_drop_empty_table(section);
}

/* So that a POSIX shell reads it back as one word, unchanged. */
static void put_shell_word(FILE *out, const char *word, bool first)
{
    bool plain = word[0] != '\0';
    for (const char *at = word; *at != '\0'; at++) {
        plain &= isalnum((unsigned char)*at) || strchr(first ? "_-./" : "_-./,:=+%@", *at) != NULL;
    }
    fputs(first ? "" : " ", out);
    fputs(plain ? "" : "'", out);
    for (; *word != '\0'; word++) {
        if (*word == '\'') {
            fputs("'\\''", out);
        } else {
            fputc(*word, out);
        }
    }
    fputs(plain ? "" : "'", out);
}

static void add_command(json_t *section, const json_t *words)
{
    char *text;
    size_t length;
    FILE *out = json_array_size(words) > 0 ? open_memstream(&text, &length) : NULL;
    if (out == NULL) {
        return;
    }
    for (size_t at = 0; at < json_array_size(words); at++) {
        json_t *word = wb_name_value(json_array_get(words, at), " ");
        put_shell_word(out, json_string_value(word), at == 0);
        json_decref(word);
    }
    fclose(out);
    json_t *block = wb_add_block(section, "code", WB_LAYOUT_WIDE);
    wb_set(block, "lead", "To reproduce it:");
    wb_json_set_text(block, "text", text);
    free(text);
}

/* One line for each setting: the values that it takes over a series. */
static json_t *name_settings(const wb_series *series)
{
    json_t *values = json_object();
    for (size_t at = 0; at < series->count; at++) {
        const char *key;
        const json_t *value;
        json_t *settings = json_object_get(series->entries[at]->point, "settings");
        json_object_foreach (series->entries[at]->ok ? settings : NULL, key, value) {
            json_t *name = name_fact(value);
            if (json_string_length(name) > 0) {
                if (json_object_get(values, key) == NULL) {
                    json_object_set_new(values, key, json_object());
                }
                wb_list(json_object_get(values, key), json_string_value(name));
            }
            json_decref(name);
        }
    }
    json_t *keys = wb_sorted_keys(values);
    json_t *phrases = json_array();
    for (size_t at = 0; at < json_array_size(keys); at++) {
        const char *key = json_string_value(json_array_get(keys, at));
        json_t *taken = wb_join(wb_keys(json_object_get(values, key)), " or ");
        wb_add(phrases, "%s: %s", key, json_string_value(taken));
        json_decref(taken);
    }
    json_decref(keys);
    json_decref(values);
    return wb_join(phrases, "; ");
}

static void add_settings(json_t *section, const wb_series_index *index)
{
    json_t *table = wb_add_table(section, WB_LAYOUT_FOLDED, "Bench|Transport|Settings");
    wb_set(table, "title", "Settings in force");
    for (size_t slot = 0; slot < index->group_count; slot++) {
        const wb_group *group = index->groups[slot];
        for (size_t at = 0; at < group->series_count; at++) {
            json_t *settings = name_settings(group->series[at]);
            if (json_string_length(settings) > 0) {
                json_t *row = wb_add_row(table);
                wb_add_cell(row, "%s", wb_group_title(group));
                wb_add_cell(row, "%s", wb_series_name(group->series[at]));
                wb_add_cell_of(row, json_incref(settings));
            }
            json_decref(settings);
        }
    }
    wb_drop_empty_table(section);
}

void wb_section_provenance(json_t *outline, const wb_series_index *index)
{
    json_t *section = wb_add_section(outline, "provenance", "Host and build");
    const wb_source *described = NULL;
    for (size_t at = 0; at < index->source_count; at++) {
        const wb_source *source = &index->sources[at];
        if (source->kind != WB_SOURCE_RESULT) {
            continue;
        }
        if (described != NULL && is_same_setup(source, described)) {
            json_t *block = wb_add_block(section, "text", WB_LAYOUT_WIDE);
            const char *date = wb_json_text(source->document, "date");
            wb_set(block, "title", "%s", wb_source_name(source));
            wb_set(block, "text", "The same host and build as %s%s%s.", wb_source_name(described),
                   date[0] != '\0' ? ", at " : "", date);
        } else {
            add_host_table(section, source);
            described = source;
        }
        add_command(section, json_object_get(source->document, "command"));
    }
    add_settings(section, index);
}
