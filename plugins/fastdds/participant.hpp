/* A participant with its writers and readers, for pairs and nodes alike. */
#ifndef WB_PLUGINS_FASTDDS_PARTICIPANT_HPP
#define WB_PLUGINS_FASTDDS_PARTICIPANT_HPP

#include "fastdds/keyed_seq.hpp"
#include "fastdds/qos.hpp"

#include <fastdds/dds/core/LoanableSequence.hpp>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>

#include <vector>

inline Duration_t heartbeat_of(const fast::DataWriter &writer)
{
    auto times = writer.get_qos().reliable_writer_qos().times;
    return heartbeat_period(times);
}

/* No exception may cross into the C of the harness. */
template <typename Step> wb_status guarded(const wb_config *config, Step step)
{
    try {
        return step();
    } catch (const std::exception &thrown) {
        return plugin_fail(config, WB_FAILED, "Fast DDS threw: %s", thrown.what());
    }
}

struct fast_writer {
    const wb_config *config = nullptr;
    fast::DataWriter *entity = nullptr;
    fast::InstanceHandle_t instance;
    uint32_t written = 0;

    wb_status write(const void *bytes, size_t length);
    bool is_acknowledged(int64_t timeout_ns) const;
    int32_t matched() const;
};

struct fast_reader {
    const wb_config *config = nullptr;
    fast::DataReader *entity = nullptr;
    int32_t at_once = 1;
    fast::LoanableSequence<keyed_seq> taken;
    fast::SampleInfoSeq infos;
    int32_t next = 0; /* of those taken, the one to lend */

    bool holds_samples() const
    {
        return infos.length() > 0;
    }
    /* Lends the next message, without waiting. */
    wb_status take(wb_message *message);
    void release();
    /* Comes before the participant is closed. */
    void return_loan();
    int32_t matched() const;
};

struct fast_participant {
    link_plan plan{};
    fast::DomainParticipant *entity = nullptr;
    fast::Publisher *publisher = nullptr;
    fast::Subscriber *subscriber = nullptr;
    std::vector<fast::DataWriter *> writers;

    /* As link_open(). */
    wb_status open(const wb_config *config, const wb_node_config *graph,
                   char address[WB_ADDRESS_MAX]);
    /* Makes the participant, once the plan has its peers. */
    wb_status join();
    wb_status make(fast_writer &writer, const link_topic &topic);
    wb_status make(fast_reader &reader, const link_topic &topic) const;
    void describe(const wb_describer *describer) const;
    void close();

private:
    fast::Topic *create_topic(const link_topic &topic) const;
};

#endif
