/* `pulse`: each message is the envelope of one Pulse Mesh frame over UDP. */
#include "transport/builtin.h"
#include "transport/pulse/channel.h"

enum { OPTION_BACKPRESSURE, OPTION_IP, OPTION_BUFFER, OPTION_OFFLOAD };

static const wb_option options[] = {
    [OPTION_BACKPRESSURE] = {"backpressure", WB_OPTION_CHOICE, "off", "off|on",
                             "keep the sender within a window of what the receiver has read"},
    [OPTION_IP] = WB_IP_OPTION,
    [OPTION_BUFFER] = WB_BUFFER_OPTION,
    [OPTION_OFFLOAD] = WB_OFFLOAD_OPTION,
};

static wb_status pulse_open(const wb_config *config, void **endpoint, char address[WB_ADDRESS_MAX])
{
    wb_datagram_config wanted = wb_datagram_config_from(config);
    wanted.buffer_bytes = (size_t)config->options[OPTION_BUFFER].number;
    wanted.offload = (wb_offload)config->options[OPTION_OFFLOAD].number;
    WB_TRY(
        wb_socket_local_address(config, &config->options[OPTION_IP], &wanted.local, config->error));
    wb_pulse_channel *channel;
    WB_TRY(wb_pulse_channel_open(&wanted, config->options[OPTION_BACKPRESSURE].number > 0, &channel,
                                 address));
    *endpoint = channel;
    return WB_OK;
}

static wb_status pulse_receive(void *endpoint, wb_message *message, int64_t timeout_ns)
{
    wb_pulse_frame frame;
    WB_TRY(wb_pulse_channel_receive(endpoint, &frame, timeout_ns));
    *message = (wb_message){frame.envelope, frame.envelope_bytes};
    return WB_OK;
}

static void pulse_traits(void *endpoint, wb_traits *traits)
{
    traits->window_messages = wb_pulse_channel_unguarded_window(endpoint);
}

static int pulse_descriptor(void *endpoint)
{
    return wb_datagram_fd(wb_pulse_channel_carrier(endpoint));
}

const wb_transport wb_pulse_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "pulse",
    .summary = "Pulse Mesh frames over UDP, checked by CRC-32C",
    .flags = WB_CROSSES_HOSTS | WB_CAN_BLOCK | WB_BATCHES | WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_UDP,
    .max_payload_bytes = WB_PULSE_MAX_ENVELOPE_BYTES,
    .limit_name = "1,315 B envelope cap",
    .options = options,
    .option_count = WB_COUNT(options),
    .open = pulse_open,
    .connect = wb_pulse_channel_connect,
    .ready = wb_pulse_channel_ready,
    .send = wb_pulse_channel_send,
    .flush = wb_pulse_channel_flush,
    .receive = pulse_receive,
    .traits = pulse_traits,
    .describe = wb_pulse_channel_describe,
    .close = wb_pulse_channel_close,
    .descriptor = pulse_descriptor,
};
