#include "descriptors/desc_blob.hpp"

#include <cstring>

#include "base/error.hpp"

namespace plugdnn::core {
namespace {

struct Header {
    std::array<char, 4> magic{'P', 'D', 'M', 'D'};
    uint32_t version = 1;
};

// `plugdnn_tensor` never changes, so it can be stored as it is.
struct Blob {
    Header header;
    int64_t offset;
    Tensor tensor;
};
static_assert(sizeof(Blob) == 616 && std::has_unique_object_representations_v<Blob>);

} // namespace

std::string blob_of(const dnnl_memory_desc& desc) {
    const Blob blob{{}, desc.offset, desc.tensor};
    return {reinterpret_cast<const char*>(&blob), sizeof blob};
}

Desc desc_from_blob(const uint8_t* bytes) {
    Blob blob{};
    require(std::equal(blob.header.magic.begin(), blob.header.magic.end(), bytes),
            "the blob is not a plugdnn memory descriptor");
    std::memcpy(&blob.header, bytes, sizeof blob.header);
    require(blob.header.version == Header{}.version, "the blob has version ", blob.header.version,
            ", from a newer release");
    std::memcpy(&blob, bytes, sizeof blob);
    return make_desc(blob.tensor, blob.offset);
}

} // namespace plugdnn::core
