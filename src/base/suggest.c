#include "base/suggest.h"

#include "base/numbers.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 32, MOST_NAMED = 3, FAR = 100 };

static bool same(char one, char other)
{
    return tolower((unsigned char)one) == tolower((unsigned char)other);
}

/* Letters to add, drop, change or swap: the optimal string alignment distance. */
static size_t count_edits(const char *one, const char *other)
{
    const size_t rows = strlen(one);
    const size_t columns = strlen(other);
    size_t edits[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t row = 0; row <= rows; row++) {
        for (size_t column = 0; column <= columns; column++) {
            size_t least = row + column;
            if (row > 0 && column > 0) {
                least = WB_MIN(edits[row - 1][column], edits[row][column - 1]) + 1;
                least = WB_MIN(least,
                               edits[row - 1][column - 1] + !same(one[row - 1], other[column - 1]));
            }
            if (row > 1 && column > 1 && same(one[row - 1], other[column - 2]) &&
                same(one[row - 2], other[column - 1])) {
                least = WB_MIN(least, edits[row - 2][column - 2] + 1);
            }
            edits[row][column] = least;
        }
    }
    return edits[rows][columns];
}

/* As zmq is of zeromq. */
static bool abbreviates(const char *typed, const char *name)
{
    if (!same(*typed, *name)) {
        return false;
    }
    for (; *name != '\0' && *typed != '\0'; name++) {
        typed += same(*typed, *name);
    }
    return *typed == '\0';
}

/* The start of a name is nearest, then one slip, an abbreviation or a part, and two slips. */
static size_t distance(const char *typed, const char *name)
{
    const size_t length = strlen(typed);
    if (length < 2 || length > LONGEST || strlen(name) > LONGEST) {
        return FAR;
    }
    const size_t edits = count_edits(typed, name);
    if (strcasestr(name, typed) == name) {
        return 0;
    }
    if (edits == 1) {
        return 1;
    }
    if (length > 2 &&
        (abbreviates(typed, name) || strcasestr(name, typed) || strcasestr(typed, name) == typed)) {
        return 2;
    }
    return edits == 2 && length > 4 ? 3 : FAR;
}

const char *wb_suggest(wb_pool *pool, const char *typed, const wb_texts *names, const char *prefix)
{
    size_t least = FAR;
    for (size_t at = 0; at < names->count; at++) {
        least = WB_MIN(least, distance(typed, names->items[at]));
    }
    wb_texts nearest = {0};
    for (size_t at = 0; least < FAR && at < names->count && nearest.count < MOST_NAMED; at++) {
        const char *named = wb_pool_text(pool, "%s%s", prefix, names->items[at]);
        if (distance(typed, names->items[at]) == least && !wb_texts_have(&nearest, named)) {
            wb_texts_add(pool, &nearest, named);
        }
    }
    return nearest.count > 0
               ? wb_pool_text(pool, "; did you mean %s?", wb_texts_join(pool, &nearest, " or "))
               : "";
}
