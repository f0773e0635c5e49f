/* What one point measures, and the settings table that describes it. The rows are in settings.def.
 */
#ifndef WB_MODEL_SPEC_H
#define WB_MODEL_SPEC_H

#include "base/fields.h"
#include "base/numbers.h"
#include "base/units.h"
#include "host/placement.h"
#include "transport/options.h"
#include "transport/registry.h"

#include <wirebench/pubsub.h>

/* Before the key of an option that is meant for `peer_transport`. */
#define WB_PEER_OPTION_PREFIX "peer."
#define WB_WINDOW_OFF UINT32_MAX
#define WB_MAX_COUNT UINT64_C(1000000000000)

enum {
    WB_MAX_BATCH = 1024,
    WB_MAX_READERS = 1024,
    WB_MAX_WINDOW = 1 << 24,
    WB_MAX_ROUNDS = 1000,
    WB_ID_MAX = 512
};

typedef enum wb_setting_id {
#define WB_SETTING(type, member, ...) WB_SETTING_##member,
#include "model/settings.def"
#undef WB_SETTING
    WB_SETTINGS
} wb_setting_id;

#define WB_SETTING_BIT(id) (UINT64_C(1) << (id))

/* A setting that is not set is 0, or "" for a text. Start from wb_spec_blank(). */
typedef struct wb_spec {
#define WB_SETTING(type, member, ...) type member;
#include "model/settings.def"
#undef WB_SETTING
    uint64_t set_to_zero; /* the bits of the settings that are set although they are 0 */
    wb_fields options;    /* the transports' own, as texts */
    const char *variant;  /* the end of the id: what varies in its run, as "/wait=block" */
    const struct wb_graph *scenario; /* the graph of a point that is to be measured; not stored */
    const char *fault;               /* why a stored spec cannot be measured again */
} wb_spec;

typedef enum wb_setting_kind {
    WB_KIND_NAME, /* of a transport or a bench */
    WB_KIND_TEXT,
    WB_KIND_CHOICE,
    WB_KIND_SWITCH,
    WB_KIND_COUNT,
    WB_KIND_COUNT_OR_OFF,
    WB_KIND_SIZE,
    WB_KIND_DURATION,
    WB_KIND_RATE
} wb_setting_kind;

enum wb_setting_trait {
    WB_IN_POINT = 1 << 0,  /* its key is the point's own, and not under `settings` */
    WB_LIST = 1 << 1,      /* its flag takes several values, and each gives a point */
    WB_SELECTS = 1 << 2,   /* its flag adds up when repeated, and picks a baseline's points */
    WB_IN_ID = 1 << 3,     /* part of the id whenever it is set, and not only when it varies */
    WB_BY_BENCH = 1 << 4,  /* only for the benches that name it */
    WB_CONDITION = 1 << 5, /* two points that differ in it did different work */
    WB_PLACES = 1 << 6,    /* says where the whole run's ends are */
    WB_REPEATS = 1 << 7    /* its flag takes one value, and gives a point each time it is given */
};

typedef struct wb_setting {
    wb_setting_kind kind;
    unsigned traits;
    const char *key;      /* in a document; NULL when it is not stored */
    const char *name;     /* optional: in ids and labels, in place of the flag */
    double least, most;   /* of a count, size or rate */
    const char *choices;  /* as "spin|block" */
    const char *defaults; /* optional: the list that applies when none is given */
    unsigned level;       /* optional: of the control protocol, from which workers know it */
    const char *heading;  /* optional: starts a part of --help */
    const char *flag;     /* NULL when only wirebench sets it */
    const char *value_name;
    const char *help;
    /* Optional, for a text: checks it and gives its standard spelling. */
    wb_status (*standardise)(wb_pool *pool, const char *text, const char **standard,
                             wb_error *error);
    size_t offset; /* in wb_spec */
    size_t size;
} wb_setting;

extern const wb_setting wb_settings[WB_SETTINGS];

/* The value of any setting: a name or text has `text`, and every other kind `number`. */
typedef struct wb_value {
    double number;
    const char *text;
} wb_value;

static inline bool wb_setting_is_text(wb_setting_id id)
{
    return wb_settings[id].kind <= WB_KIND_TEXT;
}

/* What ids and labels call it. */
const char *wb_setting_name(wb_setting_id id);

/* Reads one value as a user types it. WB_BAD_INPUT names the cause. */
wb_status wb_setting_parse(wb_pool *pool, wb_setting_id id, const char *text, wb_value *value,
                           wb_error *error);

/* The value as a user would type it. */
const char *wb_setting_format(wb_pool *pool, wb_setting_id id, wb_value value);

bool wb_values_equal(wb_setting_id id, wb_value one, wb_value other);

wb_spec wb_spec_blank(void);
bool wb_spec_has(const wb_spec *spec, wb_setting_id id);
wb_value wb_spec_get(const wb_spec *spec, wb_setting_id id);
void wb_spec_set(wb_spec *spec, wb_setting_id id, wb_value value);
void wb_spec_unset(wb_spec *spec, wb_setting_id id);

/* Gives `spec` the other's values of the settings that have this trait, set or not. */
void wb_spec_copy(wb_spec *spec, const wb_spec *other, unsigned trait);

typedef struct wb_id {
    char text[WB_ID_MAX];
} wb_id;

wb_id wb_spec_id(const wb_spec *spec);

/* What the points that are measured together share: a scenario's id without its topic, as
 * "shm_scenario/wait=block". For any other point it is the id. */
wb_id wb_spec_graph_id(const wb_spec *spec);

/* Whether it is a topic of a scenario, whose size and rate come from a file. */
static inline bool wb_spec_is_scenario(const wb_spec *spec)
{
    return spec->graph[0] != '\0';
}

/* What makes this point different work from another of its transport, bench and size: the settings
 * with WB_CONDITION that it has, but for the bits in `except`, by name, and then its options. */
wb_fields wb_spec_conditions(wb_pool *pool, const wb_spec *spec, uint64_t except);

/* Its settings with WB_PLACES, as a request. */
wb_placement_request wb_spec_placement(const wb_spec *spec);

/* The options of a checked spec whose keys start with `prefix`, less that; gives how many. */
size_t wb_spec_options(const wb_spec *spec, const char *prefix,
                       wb_option_text given[WB_MAX_OPTIONS]);

/* Whether a spec from a file or a controller is fit to measure. WB_BAD_INPUT names what is not. */
wb_status wb_spec_check(const wb_spec *spec, wb_error *error);

#endif
