/* The kernel settings that tuning changes, and what they are now. For `root`, see sysfs.h. */
#ifndef WB_HOST_KNOBS_H
#define WB_HOST_KNOBS_H

#include "host/sysfs.h"

#include <glob.h>

/* Where `tune on` keeps the earlier values. A reboot clears it, as it resets the knobs. */
#define WB_TUNE_FOLDER "/run"
#define WB_TUNE_RECORD WB_TUNE_FOLDER "/wirebench-tune.json"

enum { WB_KNOB_GOVERNOR, WB_KNOB_NO_TURBO, WB_KNOB_BOOST, WB_KNOB_COUNT = 7 };

typedef struct wb_knob {
    const char *name;
    const char *pattern; /* of its files, below the root */
    const char *wanted;
    bool is_limit;      /* a socket limit, so any higher value will do */
    const char *advice; /* NULL when no built-in transport depends on it */
} wb_knob;

extern const wb_knob wb_knobs[WB_KNOB_COUNT];

typedef struct wb_tuning {
    /* "on" when nothing disturbs. "partial" when `tune on` is in force but something still does,
     * or when only a boost that has no switch does. Otherwise "off". */
    const char *state;
    wb_sysfs_value values[WB_KNOB_COUNT]; /* "mixed" where a knob's files differ */
    bool disturbs[WB_KNOB_COUNT];
    bool boost_has_no_switch;
} wb_tuning;

wb_tuning wb_tuning_read(const char *root);

/* The knob's files, each with `root` in front. The caller gives them to globfree(). */
glob_t wb_knob_files(const char *root, const wb_knob *knob);

bool wb_knob_is_tuned(const wb_knob *knob, const char *value);

/* The knob that a path below the root belongs to, or NULL. */
const wb_knob *wb_knob_at(const char *path);

#endif
