/* Turns the user's `--opt` text into the values that a transport gets. */
#ifndef WB_TRANSPORT_OPTIONS_H
#define WB_TRANSPORT_OPTIONS_H

#include "base/error.h"

enum { WB_MAX_OPTIONS = 32, WB_OPTION_KEY_MAX = 64, WB_OPTION_TEXT_MAX = 256 };

typedef struct wb_option_text {
    char key[WB_OPTION_KEY_MAX];
    char text[WB_OPTION_TEXT_MAX];
} wb_option_text;

/* Not to be copied: `values` points into `texts`. */
typedef struct wb_options {
    wb_option_value values[WB_MAX_OPTIONS];
    char texts[WB_MAX_OPTIONS][WB_OPTION_TEXT_MAX];
} wb_options;

/* Splits "key=value"; the key becomes lower case. */
wb_status wb_option_text_parse(const char *text, wb_option_text *setting, wb_error *error);

/* Checks `text` as a value of `option`, and writes it in its one standard spelling. */
wb_status wb_option_parse(const wb_option *option, const char *text,
                          char standard[WB_OPTION_TEXT_MAX], double *number, wb_error *error);

/* Gives each of the transport's options the last of `settings` that names it, or its default.
 * Settings that name none of them are passed over. */
wb_status wb_options_resolve(const wb_transport *transport, const wb_option_text *settings,
                             size_t setting_count, wb_options *options, wb_error *error);

#endif
