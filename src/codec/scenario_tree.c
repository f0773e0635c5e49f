/* From text to a tree of values, within the limits. The only file that calls libyaml. */
#include "base/units.h"
#include "codec/scenario_internal.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

typedef struct loader {
    wb_scenario_reader *reader;
    const char *text;
    size_t length;
    yaml_parser_t parser;
    yaml_document_t document;
    const char **texts; /* by node, so that an alias copies no text */
    size_t values;
} loader;

static unsigned line_of(yaml_mark_t mark)
{
    return (unsigned)mark.line + 1;
}

/* What editors and pasting leave behind, and libyaml has no plain words for. It may notice that a
 * line or two later, so `line` becomes that of the cause. NULL when there is none. */
static const char *find_common_cause(const loader *self, unsigned *line)
{
    const char *rest = self->text;
    const char *end = self->text + self->length;
    for (unsigned number = 1; number <= *line && rest < end; number++) {
        const char *next = memchr(rest, '\n', (size_t)(end - rest));
        const int length = (int)((next != NULL ? next : end) - rest);
        if (number + 2 >= *line) {
            const char *text = wb_pool_text(self->reader->scratch, "%.*s", length, rest);
            const char *word = text + strspn(text, " \t");
            const char *cause = NULL;
            if (strncmp(word, "```", 3) == 0) {
                cause = "this is Markdown's code fence; remove it";
            } else if (strncmp(word, "//", 2) == 0) {
                cause = "a comment starts with #, not //";
            } else if (*word != '#' && strstr(text, "\xc2\xa0") != NULL) {
                cause = "this line has a no-break space; type a plain one";
            } else if (number == *line && text[strspn(text, " ")] == '\t' &&
                       self->parser.flow_level == 0) {
                cause = "YAML is indented with spaces, not tabs";
            }
            if (cause != NULL) {
                *line = number;
                return cause;
            }
        }
        rest = next != NULL ? next + 1 : end;
    }
    return NULL;
}

static wb_status fail_syntax(const loader *self)
{
    const yaml_parser_t *parser = &self->parser;
    if (parser->error == YAML_MEMORY_ERROR) {
        return wb_fail_memory(self->reader->error);
    }
    if (parser->error == YAML_READER_ERROR) {
        unsigned line = 1;
        for (size_t at = 0; at < parser->problem_offset && at < self->length; at++) {
            line += self->text[at] == '\n';
        }
        return wb_scenario_fail(self->reader, line, "%s; save the file as UTF-8 text",
                                parser->problem);
    }
    unsigned line = line_of(parser->problem_mark);
    const char *cause = parser->error == YAML_SCANNER_ERROR ? find_common_cause(self, &line) : NULL;
    if (cause != NULL) {
        return wb_scenario_fail(self->reader, line, "%s", cause);
    }
    if (parser->context == NULL) {
        return wb_scenario_fail(self->reader, line, "%s", parser->problem);
    }
    return wb_scenario_fail(self->reader, line, "%s (%s from line %u)", parser->problem,
                            parser->context, line_of(parser->context_mark));
}

static wb_status fail_limit(const loader *self, unsigned line, const char *what, uint64_t most)
{
    return wb_scenario_fail(self->reader, line, "the file is over the limit of %s %s",
                            wb_format_count(most).text, what);
}

/* libyaml takes quadratic time over deep nesting, many anchors or many tag directives, so the
 * tokens are counted before it builds anything. */
static wb_status check_tokens(loader *self)
{
    size_t seen[YAML_SCALAR_TOKEN + 1] = {0};
    while (seen[YAML_STREAM_END_TOKEN] == 0) {
        yaml_token_t token;
        if (!yaml_parser_scan(&self->parser, &token)) {
            return fail_syntax(self);
        }
        const unsigned line = line_of(token.start_mark);
        seen[token.type]++;
        yaml_token_delete(&token);
        const size_t opened =
            seen[YAML_BLOCK_SEQUENCE_START_TOKEN] + seen[YAML_BLOCK_MAPPING_START_TOKEN] +
            seen[YAML_FLOW_SEQUENCE_START_TOKEN] + seen[YAML_FLOW_MAPPING_START_TOKEN];
        const size_t closed = seen[YAML_BLOCK_END_TOKEN] + seen[YAML_FLOW_SEQUENCE_END_TOKEN] +
                              seen[YAML_FLOW_MAPPING_END_TOKEN];
        if (closed > opened) {
            return WB_OK; /* the parser stops here at the latest, and names the cause */
        }
        if (opened - closed > WB_SCENARIO_MAX_NESTING) {
            return fail_limit(self, line, "levels of nesting", WB_SCENARIO_MAX_NESTING);
        }
        if (seen[YAML_ANCHOR_TOKEN] > WB_SCENARIO_MAX_ANCHORS) {
            return fail_limit(self, line, "anchors", WB_SCENARIO_MAX_ANCHORS);
        }
        if (seen[YAML_ALIAS_TOKEN] > WB_SCENARIO_MAX_ALIASES) {
            return fail_limit(self, line, "aliases", WB_SCENARIO_MAX_ALIASES);
        }
        /* The second count finds empty values, which have no token. */
        if (opened + seen[YAML_SCALAR_TOKEN] > WB_SCENARIO_MAX_VALUES ||
            seen[YAML_BLOCK_ENTRY_TOKEN] + seen[YAML_KEY_TOKEN] > WB_SCENARIO_MAX_VALUES) {
            return fail_limit(self, line, "values", WB_SCENARIO_MAX_VALUES);
        }
        if (seen[YAML_TAG_TOKEN] + seen[YAML_TAG_DIRECTIVE_TOKEN] > 0) {
            return wb_scenario_fail(self->reader, line,
                                    "YAML's tags, such as !include, are not supported");
        }
    }
    return WB_OK;
}

static wb_status copy_text(loader *self, int index, const char **text)
{
    const yaml_node_t *node = yaml_document_get_node(&self->document, index);
    const unsigned line = line_of(node->start_mark);
    if (node->type != YAML_SCALAR_NODE) {
        return wb_scenario_fail(self->reader, line, "a key must be a word, not a list or a map");
    }
    if (self->texts[index] == NULL) {
        const unsigned char *start = node->data.scalar.value;
        const unsigned char *end = start + node->data.scalar.length;
        while (start < end && isspace(*start)) {
            start++;
        }
        while (start < end && isspace(end[-1])) {
            end--;
        }
        if (end - start > WB_SCENARIO_MAX_TEXT_BYTES) {
            return fail_limit(self, line, "bytes in one value", WB_SCENARIO_MAX_TEXT_BYTES);
        }
        /* Messages and reports show these texts, so none may steer a terminal. */
        for (const unsigned char *at = start; at < end; at++) {
            if (iscntrl(*at) || (at[0] == 0xc2 && at[1] < 0xa0)) {
                return wb_scenario_fail(self->reader, line,
                                        "a value holds a tab, a line break or a control character");
            }
        }
        self->texts[index] =
            wb_pool_text(self->reader->scratch, "%.*s", (int)(end - start), (const char *)start);
    }
    *text = self->texts[index];
    return WB_OK;
}

/* The limits also end an alias that holds itself, and aliases that multiply. */
static wb_status copy_value(loader *self, int index, unsigned depth, wb_yaml *value)
{
    const yaml_node_t *node = yaml_document_get_node(&self->document, index);
    value->text = "";
    if (node->type == YAML_SCALAR_NODE) {
        WB_TRY(copy_text(self, index, &value->text));
        if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
            (strcmp(value->text, "~") == 0 || strcmp(value->text, "null") == 0)) {
            value->text = "";
        }
        return WB_OK;
    }
    if (depth >= WB_SCENARIO_MAX_NESTING) {
        return fail_limit(self, value->line, "levels of nesting", WB_SCENARIO_MAX_NESTING);
    }
    const bool is_map = node->type == YAML_MAPPING_NODE;
    value->kind = is_map ? WB_YAML_MAP : WB_YAML_LIST;
    value->count =
        (size_t)(is_map ? node->data.mapping.pairs.top - node->data.mapping.pairs.start
                        : node->data.sequence.items.top - node->data.sequence.items.start);
    self->values += is_map ? 2 * value->count : value->count;
    if (self->values > WB_SCENARIO_MAX_VALUES) {
        return fail_limit(self, value->line, "values, counting what its aliases stand for",
                          WB_SCENARIO_MAX_VALUES);
    }
    value->items = wb_pool_alloc(self->reader->scratch, value->count, sizeof(wb_yaml));
    for (size_t at = 0; at < value->count; at++) {
        wb_yaml *item = &value->items[at];
        const int first =
            is_map ? node->data.mapping.pairs.start[at].key : node->data.sequence.items.start[at];
        item->line = line_of(yaml_document_get_node(&self->document, first)->start_mark);
        item->key = value->key;
        if (is_map) {
            WB_TRY(copy_text(self, first, &item->key));
        }
        WB_TRY(copy_value(self, is_map ? node->data.mapping.pairs.start[at].value : first,
                          depth + 1, item));
    }
    return WB_OK;
}

/* The next document, which is an empty text when there is none. */
static wb_status load_document(loader *self, wb_yaml *root)
{
    *root = (wb_yaml){.line = 1, .key = "", .text = ""};
    if (!yaml_parser_load(&self->parser, &self->document)) {
        return fail_syntax(self);
    }
    const size_t nodes = (size_t)(self->document.nodes.top - self->document.nodes.start);
    wb_status status = WB_OK;
    if (nodes > 0) {
        self->texts = wb_pool_alloc(self->reader->scratch, nodes + 1, sizeof *self->texts);
        root->line = line_of(self->document.nodes.start->start_mark);
        status = copy_value(self, 1, 0, root);
    }
    yaml_document_delete(&self->document);
    return status;
}

static wb_status load_only_document(loader *self, wb_yaml *root)
{
    WB_TRY(load_document(self, root));
    /* A closing `---` starts an empty document, which does no harm. */
    wb_yaml next;
    WB_TRY(load_document(self, &next));
    if (next.count == 0 && next.text[0] == '\0') {
        WB_TRY(load_document(self, &next));
        if (self->parser.stream_end_produced) {
            return WB_OK;
        }
    }
    return wb_scenario_fail(self->reader, next.line,
                            "a second document starts here, and a file holds one scenario");
}

static wb_status start_parser(loader *self)
{
    if (!yaml_parser_initialize(&self->parser)) {
        return wb_fail_memory(self->reader->error);
    }
    yaml_parser_set_input_string(&self->parser, (const unsigned char *)self->text, self->length);
    return WB_OK;
}

wb_status wb_scenario_load(wb_scenario_reader *reader, const char *text, size_t length,
                           wb_yaml *root)
{
    loader self = {.reader = reader, .text = text, .length = length};
    WB_TRY(start_parser(&self));
    wb_status status = check_tokens(&self);
    yaml_parser_delete(&self.parser);
    WB_TRY(status);
    WB_TRY(start_parser(&self));
    status = load_only_document(&self, root);
    yaml_parser_delete(&self.parser);
    return status;
}
