/* Baselines: result documents that are kept by name, to judge later runs against. */
#ifndef WB_JUDGE_BASELINE_H
#define WB_JUDGE_BASELINE_H

#include "model/document.h"
#include "model/selection.h"

#include <limits.h>

#define WB_BASELINE_FOLDER "baselines"

typedef struct wb_baseline {
    char path[PATH_MAX];
} wb_baseline;

/* Gives FOLDER/NAME.json; a name may already end in ".json". WB_BAD_INPUT for a name that is no
 * plain file name, and so could lead out of the folder. */
wb_status wb_baseline_locate(const char *folder, const char *name, wb_baseline *baseline,
                             wb_error *error);

/* Says before the run, and without leaving anything, whether this build could save it.
 * WB_BAD_INPUT if not. */
wb_status wb_baseline_check_savable(const wb_baseline *baseline, bool replace, wb_error *error);

/* Writes the document whole or not at all, and makes the folder if need be. WB_FAILED, with nothing
 * written, when the run was interrupted, or a point is invalid or failed, or none is ok. */
wb_status wb_baseline_save(const wb_baseline *baseline, const wb_document *document, bool replace,
                           wb_error *error);

/* Reads it, and keeps only the points that the selection picks. The `spec` of each has passed
 * wb_spec_check(), and is what to measure again. WB_BAD_INPUT when none of them is ok; when the
 * file is missing, the error says how to make it. */
wb_status wb_baseline_load(wb_pool *pool, const wb_baseline *baseline,
                           const wb_selection *selection, wb_document *document, wb_error *error);

#endif
