/* `uds_fs` and `uds_abstract`: Unix datagram sockets, named by a file or in the abstract namespace.
 *
 * An abstract name has no permissions. What keeps others out is that the two sockets are connected
 * to each other: the kernel then refuses every other sender, and what came earlier is discarded. */
#include "base/payload.h"
#include "base/random.h"
#include "transport/builtin.h"
#include "transport/socket/datagram.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { OPTION_BUFFER };

static const wb_option options[] = {[OPTION_BUFFER] = WB_BUFFER_OPTION};

static wb_status open_named(const wb_config *config, const char *name, void **endpoint,
                            char address[WB_ADDRESS_MAX])
{
    wb_datagram_config wanted = wb_datagram_config_from(config);
    wanted.buffer_bytes = (size_t)config->options[OPTION_BUFFER].number;
    wanted.offload = WB_OFFLOAD_MMSG;
    WB_TRY(wb_address_unix(name, &wanted.local, config->error));
    wb_datagram *channel;
    WB_TRY(wb_datagram_open(&wanted, &channel, address));
    *endpoint = channel;
    return WB_OK;
}

static wb_status open_fs(const wb_config *config, void **endpoint, char address[WB_ADDRESS_MAX])
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%08x.sock", config->scratch_dir, (unsigned)wb_random_seed());
    return open_named(config, path, endpoint, address);
}

static wb_status open_abstract(const wb_config *config, void **endpoint,
                               char address[WB_ADDRESS_MAX])
{
    /* Random, so that nobody can take the name first. */
    char name[WB_ADDRESS_MAX];
    snprintf(name, sizeof name, "@wirebench-%016" PRIx64, wb_random_seed());
    return open_named(config, name, endpoint, address);
}

static int descriptor(void *endpoint)
{
    return wb_datagram_fd(endpoint);
}

#define SHARED_FIELDS                                                                              \
    .abi_version = WB_ABI_VERSION, .struct_size = sizeof(wb_transport),                            \
    .flags = WB_CAN_BLOCK | WB_BATCHES, .medium = WB_MEDIUM_UNIX_DATAGRAM,                         \
    .max_payload_bytes = WB_MAX_DATAGRAM_BYTES, .limit_name = "60 KiB datagram cap",               \
    .options = options, .option_count = WB_COUNT(options), .connect = wb_datagram_connect,         \
    .send = wb_datagram_send, .flush = wb_datagram_flush, .receive = wb_datagram_receive,          \
    .describe = wb_datagram_describe, .close = wb_datagram_close, .descriptor = descriptor

const wb_transport wb_uds_fs_transport = {
    .name = "uds_fs",
    .summary = "Unix datagram sockets, named by files",
    .open = open_fs,
    SHARED_FIELDS,
};

const wb_transport wb_uds_abstract_transport = {
    .name = "uds_abstract",
    .summary = "Unix datagram sockets in the abstract namespace",
    .open = open_abstract,
    SHARED_FIELDS,
};
