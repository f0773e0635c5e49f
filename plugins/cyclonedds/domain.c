#include "cyclonedds/domain.h"

#include <stdio.h>

/* What Cyclone puts in a datagram beside one fragment. */
enum { HEADERS_BYTES = 128 };

dds_entity_t cyclone_create_domain(const link_plan *plan)
{
    /* As much as the reader's socket holds. By default the limit starts at 30 kB and adapts, so a
     * short round would measure the climb. */
    const int unacknowledged_bytes = plan->granted_bytes / 2;
    /* A port is Base plus its offset. */
    char xml[2048];
    snprintf(xml, sizeof xml,
             "<General>"
             "<Interfaces><NetworkInterface address=\"%s\"/></Interfaces>"
             "<AllowMulticast>false</AllowMulticast>"
             "<MaxMessageSize>%dB</MaxMessageSize><MaxRexmitMessageSize>%dB</MaxRexmitMessageSize>"
             "<FragmentSize>%dB</FragmentSize>"
             "</General>"
             "<Discovery>"
             "<ParticipantIndex>0</ParticipantIndex>"
             "<Ports><Base>1</Base><UnicastMetaOffset>%d</UnicastMetaOffset>"
             "<UnicastDataOffset>%d</UnicastDataOffset></Ports>"
             "<Peers><Peer address=\"%s:%d\"/></Peers>"
             "<SPDPInterval>1s</SPDPInterval>"
             "</Discovery>"
             "<Internal>"
             "<SocketReceiveBufferSize max=\"%dB\"/><SocketSendBufferSize max=\"%dB\"/>"
             "<WriteBatch>%s</WriteBatch>"
             "<Watermarks><WhcHigh>%dB</WhcHigh><WhcHighInit>%dB</WhcHighInit></Watermarks>"
             "</Internal>"
             "%s",
             plan->own.host, plan->datagram_bytes, plan->datagram_bytes,
             (plan->datagram_bytes - HEADERS_BYTES) & ~3, plan->own.port - 1, plan->data_port - 1,
             plan->peer.host, plan->peer.port, plan->buffer_bytes, plan->buffer_bytes,
             plan->config->batch > 1 ? "true" : "false", unacknowledged_bytes, unacknowledged_bytes,
             plan->over_shm
                 ? "<SharedMemory><Enable>true</Enable><LogLevel>error</LogLevel></SharedMemory>"
                 : "");
    return dds_create_domain(0, xml);
}

dds_qos_t *cyclone_create_qos(const link_plan *plan)
{
    dds_qos_t *qos = dds_create_qos();
    dds_qset_reliability(qos,
                         plan->reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT,
                         DDS_MSECS(100));
    dds_qset_history(qos, plan->keeps_all ? DDS_HISTORY_KEEP_ALL : DDS_HISTORY_KEEP_LAST,
                     plan->depth);
    dds_qset_data_representation(
        qos, 1, (const dds_data_representation_id_t[]){DDS_DATA_REPRESENTATION_XCDR1});
    return qos;
}
