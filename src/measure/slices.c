/* Alternates a transport with its floor. */
#include "measure/phase.h"
#include "measure/send.h"

enum { LEAST_SLICES = 2 };

static wb_status run_slice(const wb_slices *slices, int side, uint64_t count)
{
    const int64_t start = wb_now_ns();
    wb_tally *tally = slices->tallies[side];
    tally->origin_ns = start - tally->elapsed_ns;
    WB_TRY(slices->slice(slices->contexts[side], count));
    tally->elapsed_ns += wb_now_ns() - start;
    if (tally->recording) {
        wb_observer_poll(tally->observer, tally->elapsed_ns, true);
    }
    return WB_OK;
}

static wb_status run_phase(const wb_slices *slices, wb_phase phase, bool floorless)
{
    wb_tally *const *tallies = slices->tallies;
    wb_tally_restart(tallies[0]);
    if (wb_tally_is_clean(tallies[1])) {
        wb_tally_restart(tallies[1]);
    }
    while (!wb_phase_is_over(&phase, tallies[0]->sent, tallies[0]->elapsed_ns)) {
        const uint64_t count = WB_MIN(slices->count, phase.most - tallies[0]->sent);
        WB_TRY(run_slice(slices, 0, count));
        /* A floor's trouble ends only the floor. */
        if (!floorless && wb_tally_is_clean(tallies[1]) && run_slice(slices, 1, count) > WB_AGAIN) {
            tallies[1]->trouble = slices->link->error->text;
        }
        wb_phase_note_half(&phase, tallies[0], tallies[0]->elapsed_ns);
        if (wb_link_beat(slices->link)) {
            return wb_link_stopped(slices->link);
        }
        if (slices->link->watch->interrupted) {
            tallies[0]->interrupted = true;
            break;
        }
    }
    return WB_OK;
}

wb_status wb_slices_run(const wb_slices *slices, wb_budget budget)
{
    wb_status status = run_phase(slices, wb_phase_warm_up(budget, 1), budget.floorless);
    if (status == WB_OK && budget.warmup_ns > 0) {
        status = run_phase(slices, wb_phase_long_warm_up(budget), budget.floorless);
    }
    if (status == WB_OK) {
        wb_tally_start_recording(slices->tallies[0]);
        status =
            run_phase(slices, wb_phase_of(budget, LEAST_SLICES * slices->count), budget.floorless);
    }
    return status == WB_AGAIN ? WB_OK : status;
}
