/* The daemon that a transport needs, such as a broker. The transport only describes it, with the
 * table's optional service(). The harness starts it before any end opens, places it, counts its
 * CPU time and memory, and kills it after all have closed.
 *
 * service() is called once for each host and round, in a process of its own, with the config of an
 * end on that host: the responder's if it is there, or that of the node with the lowest number. The
 * scratch folder is the service's own, and is the place for a configuration file. */
#ifndef WIREBENCH_SERVICE_H
#define WIREBENCH_SERVICE_H

#include <wirebench/pubsub.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WB_SERVICE_WORDS_MAX 32

enum wb_service_flag {
    /* A host can have only one. If one answers already, it is used and left alone. One that the
     * harness starts lives until the last run that uses it has finished its round. */
    WB_ONE_PER_HOST = 1 << 0,
    /* With WB_ONE_PER_HOST: its configuration suits only this round, so runs take turns. */
    WB_NOT_SHARED = 1 << 1
};

/* It arrives zeroed but for its size. What it points to must last as long as the process. */
typedef struct wb_service {
    uint32_t struct_size;
    uint32_t flags;   /* of enum wb_service_flag */
    const char *name; /* as the result shows it. Left NULL, no daemon is needed this time */
    /* The program, which is looked up in PATH, and its arguments, up to the first NULL. It must
     * stay in the foreground. */
    const char *argv[WB_SERVICE_WORDS_MAX];
    const char *needs; /* optional: completes "it needs ", for when it does not start */
    /* Optional. The ends on this host get it as wb_config.service_address. So do those on a host
     * where service() gave no address, which lets one broker serve all hosts. */
    char address[WB_ADDRESS_MAX];
    /* WB_OK if the daemon takes clients now, and WB_AGAIN if not. It does not wait. */
    wb_status (*probe)(const wb_config *config, const char *address);
    /* Optional. Files outside the scratch folder to remove once it is killed, up to the first
     * NULL. */
    const char *leftovers[WB_SERVICE_WORDS_MAX];
    /* Optional. A file that a running daemon holds with flock(). While it is held, the leftovers
     * are another daemon's, and stay. Otherwise it goes with them. */
    const char *lock_file;
} wb_service;

#ifdef __cplusplus
}
#endif

#endif
