/* What `tune --json` prints, and the file in which `tune on` keeps the earlier values. */
#ifndef WB_CODEC_TUNING_H
#define WB_CODEC_TUNING_H

#include "host/disturbances.h"
#include "host/tuning.h"

#include <stdio.h>

/* `tuning`, with `checks` if there are any, and else with `changes`. */
void wb_tune_outcome_print(FILE *out, const wb_tuning *tuning, const wb_host_checks *checks,
                           const wb_knob_list *changes);

/* WB_BAD_INPUT when the file is damaged, or names a path that is no knob's. */
wb_status wb_tuning_record_load(const char *path, wb_tuning_record *record, wb_error *error);
wb_status wb_tuning_record_save(const char *path, const wb_tuning_record *record, wb_error *error);

#endif
