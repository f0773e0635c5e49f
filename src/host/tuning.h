/* Sets the knobs of knobs.h, and puts them back. For `root`, see sysfs.h. */
#ifndef WB_HOST_TUNING_H
#define WB_HOST_TUNING_H

#include "base/error.h"
#include "base/json.h"

/* Both functions append to `changes` one object for each knob: `name`, `outcome` and, where they
 * apply, `path`, `from`, `to` and `reason`. The outcome is "changed" ("would change" in a dry run,
 * which writes nothing), "unchanged", "absent" or "refused". A knob that the kernel refuses does
 * not stop the others, and is still WB_OK.
 *
 * They give WB_BAD_INPUT, with nothing changed, without the right to write or when the record of
 * earlier values is damaged. */

/* Records the present values on disk before it changes any. A value that an earlier call recorded
 * stays as it is. */
wb_status wb_tuning_on(const char *root, bool dry_run, json_t *changes, wb_error *error);

/* Writes the recorded values back, and drops the record once all are in place. Without a record it
 * appends nothing. */
wb_status wb_tuning_off(const char *root, bool dry_run, json_t *changes, wb_error *error);

#endif
