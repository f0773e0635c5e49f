/* Sets the knobs of knobs.h, and puts them back. For `root`, see sysfs.h. */
#ifndef WB_HOST_TUNING_H
#define WB_HOST_TUNING_H

#include "host/knobs.h"

/* One file of a knob, with its content. */
typedef struct wb_knob_file {
    const wb_knob *knob;
    char path[128]; /* below the root; "" when the host lacks the knob */
    char content[256];
    /* Only in a list of changes: */
    const char *outcome; /* "changed", "would change", "unchanged", "absent" or "refused" */
    wb_sysfs_value from, to;
    int refusal; /* the errno, or 0 */
} wb_knob_file;

/* Starts as all zeros. The owner frees `items`. */
typedef struct wb_knob_list {
    wb_knob_file *items;
    size_t count;
} wb_knob_list;

/* False when memory is short, or a text is too long to be a knob's. */
bool wb_knob_list_add(wb_knob_list *list, const wb_knob *knob, const char *path,
                      const char *content);

/* What the knobs held before tuning. */
typedef struct wb_tuning_record {
    wb_knob_list saved;
    bool made_folder; /* WB_TUNE_FOLDER was made for it */
} wb_tuning_record;

typedef struct wb_tuning_request {
    const char *root;
    bool dry_run; /* writes nothing */
    /* The record's file format, from codec/tuning.h. */
    wb_status (*load_record)(const char *path, wb_tuning_record *record, wb_error *error);
    wb_status (*save_record)(const char *path, const wb_tuning_record *record, wb_error *error);
} wb_tuning_request;

/* With `on`, records the present values on disk before it changes any; a value that an earlier call
 * recorded stays as it is. Without, writes the recorded values back, if there are any, and drops
 * the record once all are in place.
 *
 * Fills the empty list `changes`. A knob that the kernel refuses does not stop the others, and is
 * still WB_OK. WB_BAD_INPUT, with nothing changed, without the right to write or when the record is
 * damaged. */
wb_status wb_tuning_turn(const wb_tuning_request *request, bool on, wb_knob_list *changes,
                         wb_error *error);

#endif
