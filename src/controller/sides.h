/* What each of the two sides of `ab` is, and what it is to measure. In such a plan, each spec
 * describes one round. */
#ifndef WB_CONTROLLER_SIDES_H
#define WB_CONTROLLER_SIDES_H

#include "controller/plan.h"

/* With a plugin, the side is this wirebench with that plugin loaded. */
typedef struct wb_side {
    const char *name;   /* what messages call it */
    char *const *words; /* start a wirebench; with a plugin they go before it, and may be NULL */
    const char *plugin; /* a path with a slash, or NULL */
    wb_texts libraries; /* the shared libraries that its build made, if that is known */
} wb_side;

/* What the words of --old or --new stand for: a plugin if the last names a .so or .py file. A
 * script that can be started as it is, with `#!`, is a program. */
wb_side wb_side_of_words(wb_pool *pool, const char *name, char *const *words);

/* Opens the session of a plan that has its pool, and loads the plugin. Its folder comes first in
 * LD_LIBRARY_PATH, so that a library beside it is taken before an installed one. `transport` is
 * NULL until a side has a plugin, and then gets its name. The second plugin takes the name of the
 * first, so that their points match. */
wb_status wb_side_open(const wb_side *side, wb_session_config config, wb_plan *plan,
                       const char **transport, wb_error *error);

/* The shared libraries of which each side should load its own: those that the old side's build
 * made, or else those that lie beside both plugins as two files. */
wb_texts wb_sides_own_libraries(wb_pool *pool, const wb_side *old_side, const wb_side *new_side);

/* Makes that plugin the default transport. WB_BAD_INPUT when the selection leaves it out. */
wb_status wb_sides_select_plugin(const char *transport, wb_selection *selection, wb_error *error);

/* As wb_plan_select(), but the selection's count or duration is that of one round. A selection
 * that leaves everything open gives the `send` points, which a shared host can decide quickly. */
wb_status wb_side_select(wb_plan *side, const wb_selection *selection, wb_error *error);

/* The points that the `comparison` of a result left inconclusive, with their settings. Only the
 * selection's count or duration applies. WB_BAD_INPUT when there are none. */
wb_status wb_side_settle(wb_plan *side, const wb_document *result, const wb_selection *selection,
                         wb_error *error);

/* Drops all points but this one and the topics that share its rounds. */
void wb_side_keep_only(wb_plan *side, const char *id);

#endif
