#include "layouts.hpp"

#include <map>
#include <mutex>
#include <plugdnn/sdk/encodings.hpp>
#include <plugdnn/sdk/host.hpp>

namespace plugdnn::onednn {
namespace {

constexpr const char* describe_tensor = "describe a tensor";

constexpr std::pair<dnnl_format_tag_t, std::string_view> tags[] = {
#define DNNL_FORMAT_TAG(name) {dnnl_##name, #name},
#include <oneapi/dnnl/dnnl_format_tags.def>
#undef DNNL_FORMAT_TAG
};

std::string blob_of(const_dnnl_memory_desc_t desc) {
    size_t size = 0;
    check(ONEDNN(dnnl_memory_desc_get_blob)(nullptr, &size, desc), describe_tensor);
    std::string blob(size, '\0');
    check(ONEDNN(dnnl_memory_desc_get_blob)(reinterpret_cast<uint8_t*>(blob.data()), &size, desc),
          describe_tensor);
    return blob;
}

// An opaque layout has room for a key, but not for the descriptor that it stands for.
class OpaqueLayouts {
public:
    static OpaqueLayouts& instance() {
        static auto* const layouts = new OpaqueLayouts; // Kernels may be planned while the process exits.
        return *layouts;
    }

    int64_t remember(const_dnnl_memory_desc_t desc) {
        const std::lock_guard lock(mutex_);
        // Equal descriptors may differ in the unused bytes of their blobs.
        for (const auto& [key, known] : descs_)
            if (ONEDNN(dnnl_memory_desc_equal)(known.get(), desc)) return key;
        const auto key = int64_t(std::hash<std::string>()(blob_of(desc)));
        descs_[key] = create(describe_tensor, ONEDNN(dnnl_memory_desc_clone), desc);
        return key;
    }

    Desc recall(int64_t key) {
        const std::lock_guard lock(mutex_);
        const auto found = descs_.find(key);
        if (found == descs_.end())
            throw Error(dnnl_unimplemented, "no primitive of this process has chosen that opaque layout");
        return create(describe_tensor, ONEDNN(dnnl_memory_desc_clone), found->second.get());
    }

private:
    std::mutex mutex_;
    std::map<int64_t, Desc> descs_;
};

Desc with_format_tag(const Tensor& tensor, dnnl_format_tag_t tag) {
    return create(describe_tensor, ONEDNN(dnnl_memory_desc_create_with_tag), tensor.rank, tensor.dims,
                  tensor.type, tag);
}

// Null for blocks that no tag has.
Desc blocked_desc(const Tensor& tensor) {
    if (is_strided(tensor))
        return create(describe_tensor, ONEDNN(dnnl_memory_desc_create_with_strides), tensor.rank, tensor.dims,
                      tensor.type, tensor.strides);
    for (const auto& [tag, letters] : tags)
        if (const auto candidate = with_tag(tensor, letters); candidate && same_layout(*candidate, tensor))
            return with_format_tag(tensor, tag);
    return nullptr;
}

template <class Value>
Value ask(const_dnnl_memory_desc_t desc, dnnl_query_t what) {
    Value value{};
    check(ONEDNN(dnnl_memory_desc_query)(desc, what, &value), describe_tensor);
    return value;
}

Tensor with_blocks_of(Tensor tensor, const_dnnl_memory_desc_t desc) {
    const auto copy = [&](dnnl_query_t what, int count, Dim* to) {
        std::copy_n(ask<const Dim*>(desc, what), count, to);
    };
    tensor.format = dnnl_blocked;
    tensor.block_count = ask<int>(desc, dnnl_query_inner_nblks_s32);
    copy(dnnl_query_padded_dims, tensor.rank, tensor.padded_dims);
    copy(dnnl_query_strides, tensor.rank, tensor.strides);
    copy(dnnl_query_inner_blks, tensor.block_count, tensor.block_sizes);
    copy(dnnl_query_inner_idxs, tensor.block_count, tensor.block_axes);
    return tensor;
}

} // namespace

Desc to_desc(const Tensor& tensor) {
    if (tensor.rank == 0) return nullptr;
    if (is_any(tensor)) return with_format_tag(tensor, dnnl_format_tag_any);
    if (is_opaque(tensor)) return OpaqueLayouts::instance().recall(tensor.opaque.parameters[0]);
    if (encoding_of(tensor) == dnnl_csr)
        return create(describe_tensor, ONEDNN(dnnl_memory_desc_create_with_csr_encoding), tensor.rank,
                      tensor.dims, tensor.type, nonzeros_of(tensor), dnnl_s32, dnnl_s32);
    if (encoding_of(tensor) == dnnl_coo)
        return create(describe_tensor, ONEDNN(dnnl_memory_desc_create_with_coo_encoding), tensor.rank,
                      tensor.dims, tensor.type, nonzeros_of(tensor), dnnl_s32);
    Desc desc = blocked_desc(tensor);
    if (!desc) throw Error(dnnl_unimplemented, "oneDNN has no format tag for a tensor's blocks");
    return desc;
}

Tensor with_layout(const Tensor& tensor, const_dnnl_memory_desc_t chosen) {
    if (ask<dnnl_format_kind_t>(chosen, dnnl_query_format_kind) == dnnl_blocked) {
        const Tensor blocked = with_blocks_of(tensor, chosen);
        if (const Desc again = blocked_desc(blocked);
            again && ONEDNN(dnnl_memory_desc_equal)(again.get(), chosen))
            return blocked;
    }
    return with_opaque_layout(tensor, ONEDNN(dnnl_memory_desc_get_size)(chosen),
                              {OpaqueLayouts::instance().remember(chosen)});
}

int fingerprint(const_dnnl_memory_desc_t desc) {
    Tensor tensor{.rank = ask<int>(desc, dnnl_query_ndims_s32),
                  .type = ask<DataType>(desc, dnnl_query_data_type)};
    tensor = with_blocks_of(tensor, desc);
    return int(std::hash<std::string_view>()({reinterpret_cast<const char*>(&tensor), sizeof tensor}) &
               INT32_MAX);
}

} // namespace plugdnn::onednn
