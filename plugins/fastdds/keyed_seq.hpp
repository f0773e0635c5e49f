/* KeyedSeq for Fast DDS, without fastddsgen. Its generated class would copy the message into a
 * std::vector on both sides; this copies it once into the payload, and lends it from there. */
#ifndef WB_PLUGINS_FASTDDS_KEYED_SEQ_HPP
#define WB_PLUGINS_FASTDDS_KEYED_SEQ_HPP

#include "common/dds.h"
#include "fastdds/versions.hpp"

#include <fastdds/dds/topic/TopicDataType.hpp>

#include <cstring>
#include <endian.h>

/* To write, `message` is the caller's. In a loaned sample it points into the payload, which Fast
 * DDS keeps until the loan is returned; its bytes are null if that is no whole KeyedSeq. */
struct keyed_seq {
    uint32_t seq;
    wb_message message;
};

class keyed_seq_type final : public fast::TopicDataType
{
    using payload = rtps::SerializedPayload_t;

public:
#if FAST_MAJOR >= 3
    keyed_seq_type(const char *name, size_t max_bytes)
    {
        set_name(name);
        max_serialized_type_size = serialised_bytes(max_bytes);
        is_compute_key_provided = true;
    }

    bool serialize(const void *const data, payload &out, fast::DataRepresentationId_t) override
    {
        return wrap(data, &out);
    }

    bool deserialize(payload &in, void *data) override
    {
        return unwrap(&in, data);
    }

    uint32_t calculate_serialized_size(const void *const data,
                                       fast::DataRepresentationId_t) override
    {
        return serialised_bytes(static_cast<const keyed_seq *>(data)->message.length);
    }

    void *create_data() override
    {
        return new keyed_seq{};
    }

    void delete_data(void *data) override
    {
        delete static_cast<keyed_seq *>(data);
    }

    bool compute_key(payload &, rtps::InstanceHandle_t &handle, bool) override
    {
        return give_key(&handle);
    }

    bool compute_key(const void *const, rtps::InstanceHandle_t &handle, bool) override
    {
        return give_key(&handle);
    }
#else
    keyed_seq_type(const char *name, size_t max_bytes)
    {
        setName(name);
        m_typeSize = serialised_bytes(max_bytes);
        m_isGetKeyDefined = true;
        auto_fill_type_information(false);
        auto_fill_type_object(false);
    }

    bool serialize(void *data, payload *out) override
    {
        return wrap(data, out);
    }

    bool deserialize(payload *in, void *data) override
    {
        return unwrap(in, data);
    }

    std::function<uint32_t()> getSerializedSizeProvider(void *data) override
    {
        return [data] { return serialised_bytes(static_cast<keyed_seq *>(data)->message.length); };
    }

    void *createData() override
    {
        return new keyed_seq{};
    }

    void deleteData(void *data) override
    {
        delete static_cast<keyed_seq *>(data);
    }

    bool getKey(void *, rtps::InstanceHandle_t *handle, bool) override
    {
        return give_key(handle);
    }
#endif

private:
    static bool wrap(const void *data, payload *out)
    {
        const auto *sample = static_cast<const keyed_seq *>(data);
        const auto length = static_cast<uint32_t>(sample->message.length);
        out->length = serialised_bytes(length);
        if (out->length > out->max_size) {
            return false;
        }
        const auto padding = static_cast<uint8_t>(out->length - LINK_HEADER_BYTES - length);
        const uint8_t encapsulation[] = {0, CDR_LE, 0, padding};
        const uint32_t fields[] = {htole32(sample->seq), 0, htole32(length)};
        std::memcpy(out->data, encapsulation, sizeof encapsulation);
        std::memcpy(out->data + sizeof encapsulation, fields, sizeof fields);
        /* A sample that only names the instance has no bytes. */
        if (length > 0) {
            std::memcpy(out->data + LINK_HEADER_BYTES, sample->message.bytes, length);
        }
        std::memset(out->data + LINK_HEADER_BYTES + length, 0, padding);
        out->encapsulation = CDR_LE;
        return true;
    }

    static bool unwrap(const payload *in, void *data)
    {
        auto *sample = static_cast<keyed_seq *>(data);
        if (!link_unwrap(in->data, in->length, &sample->message)) {
            sample->message = {};
        }
        return sample->message.bytes != nullptr;
    }

    /* The key is always 0, and a key of up to 16 bytes is its own hash. */
    static bool give_key(rtps::InstanceHandle_t *handle)
    {
        for (size_t at = 0; at < 16; at++) {
            handle->value[at] = 0;
        }
        return true;
    }

    static uint32_t serialised_bytes(size_t length)
    {
        return static_cast<uint32_t>((LINK_HEADER_BYTES + length + 3) & ~size_t{3});
    }
};

#endif
