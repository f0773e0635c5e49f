#include "codec/skim.h"

#include <stdlib.h>
#include <string.h>

/* Rounds, histograms and the like are nine tenths of a file, and parsing is slow. So they are cut
 * from the text first. This knows only JSON's strings and brackets; the parser judges what remains.
 */

enum { POINT_DEPTH = 3 }; /* the document, its list of results, a point */

/* With the keys of the settings table. The last four are for wb_document_check(), and to tell a
 * file of verdicts. */
static const char *const wanted[] = {"id",
                                     "status",
                                     "interrupted",
                                     "settings",
                                     "p50_ns",
                                     "floor",
                                     "floor_p50_ns",
                                     "floor_ratio",
                                     "messages_per_sec",
                                     "floor_shortfall",
                                     "floor_messages_per_sec",
                                     "received",
                                     "lost",
                                     "subscribers",
                                     "verdict"};

static bool is_key(const char *key, const char *text, size_t length)
{
    return key[0] == text[0] && strlen(key) == length && memcmp(key, text, length) == 0;
}

static bool is_wanted(const char *text, size_t length)
{
    for (size_t at = 0; at < WB_COUNT(wanted); at++) {
        if (is_key(wanted[at], text, length)) {
            return true;
        }
    }
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if ((wb_settings[id].traits & WB_IN_POINT) != 0 &&
            is_key(wb_settings[id].key, text, length)) {
            return true;
        }
    }
    return false;
}

/* Past the string that opens at `at`, or the end of the text. */
static const char *skip_string(const char *at)
{
    for (at++; *(at += strcspn(at, "\"\\")) == '\\' && at[1] != '\0';) {
        at += 2;
    }
    return at + (*at != '\0');
}

/* To the comma or bracket that ends the value at `at`, or the end of the text. */
static const char *skip_value(const char *at)
{
    for (size_t depth = 0;;) {
        at += strcspn(at, depth == 0 ? "\"[]{}," : "\"[]{}");
        if (*at == '\0' || (depth == 0 && *at != '"' && *at != '[' && *at != '{')) {
            return at;
        }
        if (*at == '"') {
            at = skip_string(at);
        } else {
            depth = *at == '[' || *at == '{' ? depth + 1 : depth - 1;
            at++;
        }
    }
}

/* Copies the wanted members of the object that opens at `*from`, and stops at its closing brace. */
static char *copy_point(const char **from, char *out)
{
    const char *at = *from;
    char separator = '{';
    do {
        const char *key = at + 1 + strspn(at + 1, " \t\r\n");
        at = skip_value(key);
        if (*key != '"' || is_wanted(key + 1, strcspn(key + 1, "\""))) {
            *out++ = separator;
            out = mempcpy(out, key, (size_t)(at - key));
            separator = ',';
        }
    } while (*at == ',');
    if (separator == '{') {
        *out++ = '{';
    }
    *from = at;
    return out;
}

/* `out` has room for the whole text. Gives the length of what it keeps. */
static size_t cut_bulk(const char *at, char *const start)
{
    char *out = start;
    size_t depth = 0;
    bool in_results = false;
    while (*at != '\0') {
        if (*at == '"') {
            const char *end = skip_string(at);
            if (depth == 1) {
                in_results = is_key("\"results\"", at, (size_t)(end - at));
            }
            out = mempcpy(out, at, (size_t)(end - at));
            at = end;
            continue;
        }
        depth += (size_t)((*at == '{' || *at == '[') - (*at == '}' || *at == ']'));
        if (*at == '{' && depth == POINT_DEPTH && in_results) {
            out = copy_point(&at, out);
        } else {
            *out++ = *at++;
        }
    }
    return (size_t)(out - start);
}

wb_status wb_document_skim(wb_pool *pool, const char *text, size_t length, wb_document *document,
                           wb_error *error)
{
    char *kept = malloc(length + 1);
    const bool read =
        kept != NULL && strlen(text) == length &&
        wb_document_parse_any(pool, kept, cut_bulk(text, kept), document, error) == WB_OK;
    free(kept);
    /* Only the whole text gives a fault its true line. */
    return read ? WB_OK : wb_document_parse_any(pool, text, length, document, error);
}
