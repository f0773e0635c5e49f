/* Quantities as people type and read them. Parsers ignore letter case and surrounding blanks, and
 * answer WB_BAD_INPUT with the text and a good example. */
#ifndef WB_BASE_UNITS_H
#define WB_BASE_UNITS_H

#include "base/error.h"

/* 64, 64B, 4k, 4KiB, 4KB, "1 MiB", 1.5m. Every multiple is binary. At most 1 TiB. */
wb_status wb_parse_size(const char *text, size_t *bytes, wb_error *error);
/* 50us, 500ms, 2s, 1m, 1h; a bare number is seconds. Above 0 and at most 30 days. */
wb_status wb_parse_duration(const char *text, int64_t *ns, wb_error *error);
/* A whole number within bounds: 200000, 200k, 1M, 1e6, 200_000, 200,000. Multiples are
 * decimal. 200.000 is refused as ambiguous. */
wb_status wb_parse_count(const char *text, uint64_t lowest, uint64_t highest, uint64_t *count,
                         wb_error *error);
/* 1000, 1k, 2.5MHz, 100/s. From 1 Hz to 1 GHz. Never 100,200, which may be meant as two rates. */
wb_status wb_parse_rate(const char *text, double *hz, wb_error *error);
/* Finite and not negative. */
wb_status wb_parse_number(const char *text, double *number, wb_error *error);
/* 10 or 10%, which both give 10. */
wb_status wb_parse_percent(const char *text, double *percent, wb_error *error);
/* Finds `text` among `choices`, which reads "spin|yield|block". */
wb_status wb_parse_choice(const char *text, const char *choices, unsigned *index, wb_error *error);

/* Returned by value, so that wb_format_size(n).text can be an argument. */
typedef struct wb_label {
    char text[40];
} wb_label;

/* The choice at `index` of "a|b|c". */
wb_label wb_format_choice(const char *choices, unsigned index);
/* Exact, as in ids: 32B, 1KiB, 1500B. */
wb_label wb_format_size(size_t bytes);
/* Three significant digits: 4.25 ns, 5.18 us, 1.20 s. */
wb_label wb_format_ns(double ns);
/* Three significant digits, binary multiples: 208 KiB, 1.50 GiB. */
wb_label wb_format_bytes(double bytes);
/* Three significant digits, decimal multiples: 668, 12.5 k, 8.30 M. */
wb_label wb_format_quantity(double quantity);
/* Of a whole of 1, as 2.5%. Only none reads 0%, and only all 100%. */
wb_label wb_format_share(double share);
/* Exact, in groups: 1,204. */
wb_label wb_format_count(uint64_t count);

#endif
