/* What all the shipped plugins share. */
#ifndef WB_PLUGINS_COMMON_PLUGIN_H
#define WB_PLUGINS_COMMON_PLUGIN_H

#include <time.h>
#include <wirebench/transport.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PLUGIN_MIB ((size_t)1024 * 1024)
#define PLUGIN_SECOND INT64_C(1000000000)
#define PLUGIN_MAX_PAYLOAD_BYTES (64 * PLUGIN_MIB)
#define PLUGIN_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Its number is 0 for the library as shipped. */
#define PLUGIN_TUNING_OPTION                                                                       \
    {                                                                                              \
        "tuning", WB_OPTION_CHOICE, "tuned", "defaults|tuned", "the library as shipped, or tuned"  \
    }

/* Leaves the cause in the config's error and gives `status`. A macro, so that analysers see which
 * status that is. */
#define plugin_fail(config, status, ...) (plugin_explain(config, __VA_ARGS__), (status))
__attribute__((cold, format(printf, 2, 3))) void plugin_explain(const wb_config *config,
                                                                const char *format, ...);

/* Returns from the caller with any status but WB_OK. */
#define PLUGIN_TRY(call)                                                                           \
    do {                                                                                           \
        const wb_status plugin_status = (call);                                                    \
        if (plugin_status != WB_OK) {                                                              \
            return plugin_status;                                                                  \
        }                                                                                          \
    } while (0)

static inline struct timespec plugin_timespec(int64_t ns)
{
    const struct timespec span = {ns / PLUGIN_SECOND, ns % PLUGIN_SECOND};
    return span;
}

/* How many messages fit `bytes`, but from `least` to `most`. */
uint32_t plugin_messages_in(size_t payload_bytes, size_t bytes, uint32_t least, uint32_t most);

/* For a library that allocates each message. By default malloc gives large blocks back to the
 * kernel, so the pages of one message after another would fault inside the timed loop. */
void plugin_keep_freed_memory(const wb_config *config);

#ifdef __cplusplus
}
#endif

#endif
