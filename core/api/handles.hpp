// Small pieces that the C functions share.
#pragma once

#include <cstring>

#include "base/error.hpp"
#include "descriptors/memory_desc.hpp"

namespace plugdnn::core {

// Stores what `produce` returns in a result pointer, which is checked first.
template <class Value, class Produce>
dnnl_status_t answer(Value* result, Produce&& produce) noexcept {
    return guarded([&] {
        Value& destination = non_null(result, "the result pointer");
        destination = produce();
    });
}

// For the results that a caller may leave out.
template <class Value>
void store_if_asked(Value* result, const std::type_identity_t<Value>& value) {
    if (result) *result = value;
}

// Passes a reference to the application, which drops it with `dnnl_memory_desc_destroy`.
inline dnnl_memory_desc_t hand_over(Desc desc) { return const_cast<dnnl_memory_desc_t>(desc.detach()); }

inline Shape shape_from(const Dim* dims, int rank, const char* name = "dims") {
    require(rank >= 0 && rank <= DNNL_MAX_NDIMS, "a tensor cannot have ", rank, " dimensions");
    return rank == 0 ? Shape() : Shape(&non_null(dims, name), rank);
}

// oneDNN's convention for bytes: a null `destination` asks for the size.
inline void copy_out(std::string_view bytes, size_t* size, uint8_t* destination) {
    size_t& capacity = non_null(size, "the size pointer");
    if (!destination) {
        capacity = bytes.size();
        return;
    }
    require(capacity >= bytes.size(), "the blob needs ", bytes.size(), " bytes, and there is room for ",
            capacity);
    std::memcpy(destination, bytes.data(), bytes.size());
}

} // namespace plugdnn::core
