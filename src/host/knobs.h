/* The kernel settings that tuning changes, and what they are now. For `root`, see sysfs.h. */
#ifndef WB_HOST_KNOBS_H
#define WB_HOST_KNOBS_H

#include "base/json.h"

/* Where `tune on` keeps the earlier values. A reboot clears it, as it resets the knobs. */
#define WB_TUNE_FOLDER "/run"
#define WB_TUNE_RECORD WB_TUNE_FOLDER "/wirebench-tune.json"

/* An array with one object for each knob, and for each CPU's governor: `name`, `wanted` and, unless
 * the host lacks it, `path` (below the root), `value` and `tuned`. A limit that is already above
 * the wanted one counts as tuned. */
json_t *wb_knobs_read(const char *root);

/* Whether `path` is that of a knob. */
bool wb_knob_path_is_known(const char *path);

/* The `tuning` object of a result: each knob's value by its name, and `state`. That is "on" when
 * every knob of the host is tuned, "partial" when `tune on` is in force but some are not, and
 * otherwise "off". */
json_t *wb_knobs_summarise(const char *root, const json_t *knobs);

#endif
