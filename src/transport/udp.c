/* `udp`: one message in each datagram, with nothing added. */
#include "base/payload.h"
#include "transport/builtin.h"
#include "transport/socket/datagram.h"

enum { OPTION_IP, OPTION_BUFFER, OPTION_OFFLOAD };

static const wb_option options[] = {
    [OPTION_IP] = WB_IP_OPTION,
    [OPTION_BUFFER] = WB_BUFFER_OPTION,
    [OPTION_OFFLOAD] = WB_OFFLOAD_OPTION,
};

static wb_status udp_open(const wb_config *config, void **endpoint, char address[WB_ADDRESS_MAX])
{
    wb_datagram_config wanted = wb_datagram_config_from(config);
    wanted.buffer_bytes = (size_t)config->options[OPTION_BUFFER].number;
    wanted.offload = (wb_offload)config->options[OPTION_OFFLOAD].number;
    WB_TRY(
        wb_socket_local_address(config, &config->options[OPTION_IP], &wanted.local, config->error));
    wb_datagram *channel;
    WB_TRY(wb_datagram_open(&wanted, &channel, address));
    *endpoint = channel;
    return WB_OK;
}

static void udp_traits(void *endpoint, wb_traits *traits)
{
    traits->window_messages = wb_datagram_window(endpoint);
}

const wb_transport wb_udp_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "udp",
    .summary = "connected UDP sockets, IPv4 or IPv6",
    .flags = WB_CROSSES_HOSTS | WB_CAN_BLOCK | WB_BATCHES,
    .medium = WB_MEDIUM_UDP,
    .max_payload_bytes = WB_MAX_DATAGRAM_BYTES,
    .limit_name = "60 KiB datagram cap",
    .options = options,
    .option_count = WB_COUNT(options),
    .open = udp_open,
    .connect = wb_datagram_connect,
    .send = wb_datagram_send,
    .flush = wb_datagram_flush,
    .receive = wb_datagram_receive,
    .traits = udp_traits,
    .describe = wb_datagram_describe,
    .close = wb_datagram_close,
};
