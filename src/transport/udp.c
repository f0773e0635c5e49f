/* `udp`: one message in each datagram, with nothing added. */
#include "base/payload.h"
#include "transport/builtin.h"
#include "transport/socket/datagram.h"
#include "transport/udp_node.h"

static const wb_option options[] = {
    [WB_UDP_IP] = WB_IP_OPTION,
    [WB_UDP_BUFFER] = WB_BUFFER_OPTION,
    [WB_UDP_OFFLOAD] = WB_OFFLOAD_OPTION,
    [WB_UDP_MULTICAST] = {"multicast", WB_OPTION_CHOICE, "off", "off|on",
                          "in fanout and scenarios, send each message once, to an IPv4 group"},
    [WB_UDP_IO] = WB_IO_OPTIONS,
};

static wb_status udp_open(const wb_config *config, void **endpoint, char address[WB_ADDRESS_MAX])
{
    wb_datagram_config wanted = wb_datagram_config_from(config);
    wanted.buffer_bytes = (size_t)config->options[WB_UDP_BUFFER].number;
    wanted.offload = (wb_offload)config->options[WB_UDP_OFFLOAD].number;
    if (config->options[WB_UDP_MULTICAST].number > 0) {
        wanted.ignored = "multicast=on applies to fanout and scenarios; this pair used unicast";
    }
    WB_TRY(wb_io_options_read(config, &config->options[WB_UDP_IO], &wanted.io));
    WB_TRY(
        wb_socket_local_address(config, &config->options[WB_UDP_IP], &wanted.local, config->error));
    wb_datagram *channel;
    WB_TRY(wb_datagram_open(&wanted, &channel, address));
    *endpoint = channel;
    return WB_OK;
}

static void udp_traits(void *endpoint, wb_traits *traits)
{
    traits->window_messages = wb_datagram_window(endpoint);
}

wb_stamps *wb_udp_stamps(void *endpoint)
{
    return wb_datagram_stamps(endpoint);
}

const wb_transport wb_udp_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "udp",
    .summary = "connected UDP sockets, IPv4 or IPv6",
    .flags = WB_CROSSES_HOSTS | WB_CAN_BLOCK | WB_BATCHES | WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_UDP,
    .max_payload_bytes = WB_MAX_DATAGRAM_BYTES,
    .limit_name = "60 KiB datagram cap",
    .wire_protocol = "udp",
    .options = options,
    .option_count = WB_COUNT(options),
    .open = udp_open,
    .connect = wb_datagram_connect,
    .ready = wb_datagram_ready,
    .send = wb_datagram_send,
    .flush = wb_datagram_flush,
    .receive = wb_datagram_receive,
    .traits = udp_traits,
    .describe = wb_datagram_describe,
    .close = wb_datagram_close,
    .pubsub = &wb_udp_pubsub,
};
