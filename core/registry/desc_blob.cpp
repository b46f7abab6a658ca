#include "registry/desc_blob.hpp"

#include <cstring>

#include "base/error.hpp"
#include "registry/plugin.hpp"

namespace plugdnn::core {
namespace {

// Version 2 is version 1 followed by a `LayoutVersion`. Only opaque layouts need it.
constexpr uint32_t plain_version = 1, stamped_version = 2;
using LayoutVersion = std::array<char, 64>;

struct Header {
    std::array<char, 4> magic{'P', 'D', 'M', 'D'};
    uint32_t version = plain_version;
};

// `plugdnn_tensor` never changes, so it can be stored as it is.
struct Blob {
    Header header;
    int64_t offset;
    Tensor tensor;
};
static_assert(sizeof(Blob) == 616 && std::has_unique_object_representations_v<Blob>);
static_assert(sizeof(Blob) + sizeof(LayoutVersion) == largest_desc_blob);

const Plugin* owner_of(const Tensor& tensor) {
    return is_opaque(tensor) ? find_plugin(tensor.opaque.owner) : nullptr;
}

std::string layout_version_of(const Plugin& plugin) {
    return plugin.manifest().layout_version.substr(0, sizeof(LayoutVersion));
}

void check_layout_version(const Tensor& tensor, const char* stamp) {
    require(is_opaque(tensor), "the blob is damaged");
    const Plugin* owner = owner_of(tensor);
    require(owner != nullptr, "the blob is in a layout of the plugin ", tensor.opaque.owner,
            ", which is not installed");
    const std::string_view stored(stamp, strnlen(stamp, sizeof(LayoutVersion)));
    require(stored == layout_version_of(*owner), "the blob is in version ", stored,
            " of the layouts of the plugin ", owner->name(), ", which now has version ",
            layout_version_of(*owner), "; reorder the original data again");
}

} // namespace

std::string blob_of(const dnnl_memory_desc& desc) {
    const Plugin* owner = owner_of(desc.tensor);
    const Blob blob{{.version = owner ? stamped_version : plain_version}, desc.offset, desc.tensor};
    std::string bytes(reinterpret_cast<const char*>(&blob), sizeof blob);
    if (owner) bytes.append(layout_version_of(*owner)).resize(largest_desc_blob);
    return bytes;
}

Desc desc_from_blob(const uint8_t* bytes) {
    Blob blob{};
    require(std::equal(blob.header.magic.begin(), blob.header.magic.end(), bytes),
            "the blob is not a plugdnn memory descriptor");
    std::memcpy(&blob.header, bytes, sizeof blob.header);
    require(is_one_of(blob.header.version, plain_version, stamped_version), "the blob has version ",
            blob.header.version, ", from a newer release");
    std::memcpy(&blob, bytes, sizeof blob);
    Desc desc = make_desc(blob.tensor, blob.offset);
    if (blob.header.version == stamped_version)
        check_layout_version(desc->tensor, reinterpret_cast<const char*>(bytes) + sizeof blob);
    return desc;
}

} // namespace plugdnn::core
