#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { QUANTITY_MAX = 64 };

typedef struct unit {
    const char *names; /* "k|kb|kib"; an empty name is the bare number */
    double factor;
} unit;

static const char *trim(const char *text, size_t *length)
{
    while (isspace((unsigned char)*text)) {
        text++;
    }
    *length = strlen(text);
    while (*length > 0 && isspace((unsigned char)text[*length - 1])) {
        --*length;
    }
    return text;
}

static bool find_choice(const char *text, const char *choices, unsigned *index)
{
    size_t length;
    text = trim(text, &length);
    for (unsigned at = 0;; at++) {
        const size_t choice_length = strcspn(choices, "|");
        if (choice_length == length && strncasecmp(choices, text, length) == 0) {
            *index = at;
            return true;
        }
        if (choices[choice_length] == '\0') {
            return false;
        }
        choices += choice_length + 1;
    }
}

/* Whether the text starts as 1,000 or 250,000,000 does, with `mark` for the comma. */
static bool is_grouped(const char *text, char mark)
{
    static const char digits[] = "0123456789";
    const size_t leading = strspn(text, digits);
    if (leading < 1 || leading > 3 || text[0] == '0' || text[leading] != mark) {
        return false;
    }
    for (text += leading; *text == mark; text += 4) {
        if (strspn(text + 1, digits) != 3) {
            return false;
        }
    }
    return strchr(text, mark) == NULL;
}

/* A decimal number that is not negative, times one of `units`, which end with a NULL name. */
static bool read_quantity(const char *text, const unit *units, double *value)
{
    size_t length;
    text = trim(text, &length);
    if (length >= QUANTITY_MAX || !(isdigit((unsigned char)*text) || *text == '.') ||
        strpbrk(text, "xX") != NULL) {
        return false;
    }
    char plain[QUANTITY_MAX];
    size_t used = 0;
    for (size_t at = 0; at < length; at++) {
        if (text[at] != '_') {
            plain[used++] = text[at];
        }
    }
    plain[used] = '\0';

    char *suffix;
    const double number = strtod(plain, &suffix);
    for (unsigned index; suffix != plain && units->names != NULL; units++) {
        if (find_choice(suffix, units->names, &index)) {
            *value = number * units->factor;
            return isfinite(*value);
        }
    }
    return false;
}

/* The same for what is counted, which may be grouped as this program prints it: 100,000. Before a
 * multiple the comma could be a decimal one, so there it stays an error. */
static bool read_grouped(const char *text, const unit *units, double *value)
{
    size_t length;
    text = trim(text, &length);
    if (length >= QUANTITY_MAX || strspn(text, "0123456789,") != length || !is_grouped(text, ',')) {
        return read_quantity(text, units, value);
    }
    *value = 0;
    for (size_t at = 0; at < length; at++) {
        *value = text[at] == ',' ? *value : *value * 10 + (text[at] - '0');
    }
    return true;
}

/* Allows for the rounding in 1.1 * 1000. */
static bool is_whole(double value)
{
    return fabs(value - round(value)) <= value * 1e-15;
}

wb_status wb_parse_size(const char *text, size_t *bytes, wb_error *error)
{
    static const unit units[] = {{"|b|byte|bytes", 1},
                                 {"k|kb|ki|kib", 0x1p10},
                                 {"m|mb|mi|mib", 0x1p20},
                                 {"g|gb|gi|gib", 0x1p30},
                                 {NULL, 0}};
    double value;
    if (!read_quantity(text, units, &value)) {
        return wb_fail(error, WB_BAD_INPUT, "'%.64s' is not a size, such as 64, 4KiB or 1MiB",
                       text);
    }
    if (value > 0x1p40) {
        return wb_fail(error, WB_BAD_INPUT, "the size '%s' is over 1 TiB", text);
    }
    if (!is_whole(value)) {
        return wb_fail(error, WB_BAD_INPUT, "the size '%s' is not a whole number of bytes", text);
    }
    *bytes = (size_t)round(value);
    return WB_OK;
}

wb_status wb_parse_duration(const char *text, int64_t *ns, wb_error *error)
{
    static const unit units[] = {{"|s|sec", 1e9},  {"ns", 1},       {"us|µs|μs|usec", 1e3},
                                 {"ms|msec", 1e6}, {"m|min", 60e9}, {"h", 3600e9},
                                 {NULL, 0}};
    double value;
    if (!read_quantity(text, units, &value)) {
        return wb_fail(error, WB_BAD_INPUT, "'%.64s' is not a duration, such as 500ms, 2s or 1m",
                       text);
    }
    if (value < 1 || value > 30 * 86400e9) {
        return wb_fail(error, WB_BAD_INPUT, "the duration '%s' is not between 1 ns and 30 days",
                       text);
    }
    *ns = llround(value);
    return WB_OK;
}

wb_status wb_parse_count(const char *text, uint64_t lowest, uint64_t highest, uint64_t *count,
                         wb_error *error)
{
    static const unit units[] = {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}, {NULL, 0}};
    size_t length;
    const char *bare = trim(text, &length);
    if (strspn(bare, "0123456789.") == length && is_grouped(bare, '.')) {
        return wb_fail(error, WB_BAD_INPUT,
                       "the point in '%.64s' could mark decimals or thousands; leave it out", text);
    }
    double value;
    if (!read_grouped(text, units, &value) || !is_whole(value) || value > 0x1p53 ||
        round(value) < (double)lowest || round(value) > (double)highest) {
        return wb_fail(error, WB_BAD_INPUT,
                       "'%.64s' is not a whole number from %" PRIu64 " to %" PRIu64, text, lowest,
                       highest);
    }
    *count = (uint64_t)round(value);
    return WB_OK;
}

wb_status wb_parse_rate(const char *text, double *hz, wb_error *error)
{
    static const unit units[] = {
        {"|hz|/s", 1}, {"k|khz|k/s", 1e3}, {"m|mhz|m/s", 1e6}, {"g|ghz|g/s", 1e9}, {NULL, 0}};
    double value;
    if (!read_quantity(text, units, &value) || value < 1 || value > 1e9) {
        return wb_fail(error, WB_BAD_INPUT,
                       "'%.64s' is not a rate from 1 Hz to 1 GHz, such as 1000 or 50kHz", text);
    }
    *hz = value;
    return WB_OK;
}

wb_status wb_parse_number(const char *text, double *number, wb_error *error)
{
    static const unit units[] = {{"", 1}, {NULL, 0}};
    if (!read_quantity(text, units, number)) {
        return wb_fail(error, WB_BAD_INPUT, "'%.64s' is not a number of 0 or more, such as 0.05",
                       text);
    }
    return WB_OK;
}

wb_status wb_parse_percent(const char *text, double *percent, wb_error *error)
{
    static const unit units[] = {{"|%", 1}, {NULL, 0}};
    if (!read_quantity(text, units, percent)) {
        return wb_fail(error, WB_BAD_INPUT, "'%.64s' is not a percentage, such as 10 or 2.5%%",
                       text);
    }
    return WB_OK;
}

wb_status wb_parse_choice(const char *text, const char *choices, unsigned *index, wb_error *error)
{
    if (!find_choice(text, choices, index)) {
        return wb_fail(error, WB_BAD_INPUT, "'%.64s' is not one of %s", text, choices);
    }
    return WB_OK;
}

wb_label wb_format_choice(const char *choices, unsigned index)
{
    for (; index > 0 && strchr(choices, '|') != NULL; index--) {
        choices = strchr(choices, '|') + 1;
    }
    wb_label label;
    snprintf(label.text, sizeof label.text, "%.*s", (int)strcspn(choices, "|"), choices);
    return label;
}

wb_label wb_format_size(size_t bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB"};
    size_t step = 0;
    for (; bytes != 0 && bytes % 1024 == 0 && step + 1 < WB_COUNT(names); step++) {
        bytes /= 1024;
    }
    wb_label label;
    snprintf(label.text, sizeof label.text, "%zu%s", bytes, names[step]);
    return label;
}

static wb_label format_scaled(double value, double base, const char *const names[4])
{
    size_t step = 0;
    for (; fabs(value) >= base - 0.5 && step < 3; step++) {
        value /= base;
    }
    int decimals = 0;
    if (fabs(value) < 99.95 && (step > 0 || value != round(value))) {
        decimals = fabs(value) < 9.995 ? 2 : 1;
    }
    wb_label label;
    snprintf(label.text, sizeof label.text, "%.*f%s", decimals, value, names[step]);
    return label;
}

wb_label wb_format_ns(double ns)
{
    return format_scaled(ns, 1000, (const char *const[]){" ns", " us", " ms", " s"});
}

wb_label wb_format_bytes(double bytes)
{
    return format_scaled(bytes, 1024, (const char *const[]){" B", " KiB", " MiB", " GiB"});
}

wb_label wb_format_quantity(double quantity)
{
    return format_scaled(quantity, 1000, (const char *const[]){"", " k", " M", " G"});
}

wb_label wb_format_count(uint64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    wb_label label;
    char *out = label.text;
    for (int at = 0; at < length; at++) {
        if (at > 0 && (length - at) % 3 == 0) {
            *out++ = ',';
        }
        *out++ = digits[at];
    }
    *out = '\0';
    return label;
}

wb_label wb_format_share(double share)
{
    wb_label label;
    const double percent = share >= 1 ? 100 : fmin(100 * share, 99.9);
    snprintf(label.text, sizeof label.text, percent > 0 && percent < 0.001 ? "<0.001%%" : "%.3g%%",
             percent);
    return label;
}
