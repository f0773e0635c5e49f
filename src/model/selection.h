/* What the user asked to have measured: the values that each setting was given. */
#ifndef WB_MODEL_SELECTION_H
#define WB_MODEL_SELECTION_H

#include "model/spec.h"

enum { WB_MAX_SELECTED = 64 };

typedef struct wb_values {
    wb_value items[WB_MAX_SELECTED];
    size_t count;
} wb_values;

/* All zeros selects the default run. */
typedef struct wb_selection {
    wb_values values[WB_SETTINGS];
    const struct wb_graph *scenario; /* for the bench of that name */
    wb_fields options;               /* as typed; a key is OPTION or TRANSPORT.OPTION */
} wb_selection;

/* Calls `take` with each item of a list that commas separate, but for the blank ones. */
typedef wb_status wb_item_taker(const char *item, void *context, wb_error *error);
wb_status wb_list_split(const char *text, wb_item_taker *take, void *context, wb_error *error);

/* WB_BAD_INPUT when a list that already has `count` items is full. */
wb_status wb_list_check_room(size_t count, wb_error *error);

/* Whether it reads as one number in groups of three digits, as 12,500 does. */
bool wb_is_grouped_number(const char *text);

/* The same number without its commas if no list could be meant, as by 1,000; or else `text`. */
const char *wb_ungroup_number(wb_pool *pool, const char *text);

/* Adds what the setting's flag was given. A value that is there already is taken once. */
wb_status wb_values_parse(wb_pool *pool, wb_setting_id id, const char *text, wb_values *values,
                          wb_error *error);

bool wb_values_have(const wb_values *values, wb_setting_id id, wb_value value);

static inline bool wb_selection_has(const wb_selection *selection, wb_setting_id id)
{
    return selection->values[id].count > 0;
}

/* Gives a setting this one value. */
static inline void wb_selection_set(wb_selection *selection, wb_setting_id id, wb_value value)
{
    selection->values[id] = (wb_values){{value}, 1};
}

/* The same, unless it has one. */
static inline void wb_selection_default(wb_selection *selection, wb_setting_id id, wb_value value)
{
    if (!wb_selection_has(selection, id)) {
        wb_selection_set(selection, id, value);
    }
}

/* A spec with the first value of each setting that was given. */
wb_spec wb_selection_first(const wb_selection *selection);

/* Whether the settings with WB_SELECTS pick this spec. */
bool wb_selection_picks(const wb_selection *selection, const wb_spec *spec);

#endif
