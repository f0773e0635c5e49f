/* Finds transports: the built-in ones, then plugins.
 *
 * A plugin NAME is the file NAME.so or libNAME.so in a folder on WIREBENCH_PLUGIN_PATH, or in the
 * plugin folder beside the program. The working directory is never searched unasked. */
#ifndef WB_TRANSPORT_REGISTRY_H
#define WB_TRANSPORT_REGISTRY_H

#include "base/pool.h"

enum { WB_NAME_MAX = 32 };

/* Whether it is 1 to 31 of a-z, 0-9 and _, as the name of a transport is. Takes NULL. */
bool wb_is_name(const char *name);

/* Every name that wb_registry_load() may know, built-in ones first. Loads nothing. */
wb_texts wb_registry_names(wb_pool *pool);

bool wb_registry_is_builtin(const char *name);

/* Copies the table of a transport; what an older plugin's table lacks is zero. A name with a '/'
 * is a plugin's path. Loading runs the plugin's code and is never undone, so call this only in a
 * process that may crash. WB_BAD_INPUT says why the transport is unavailable. */
wb_status wb_registry_load(const char *name, wb_transport *table, wb_error *error);

/* Whether the path is that of a transport written in Python. */
bool wb_registry_is_script(const char *path);

/* A plugin file's name less any leading "lib": the transport's name, and then the suffix. */
const char *wb_registry_stem(const char *file);

#endif
