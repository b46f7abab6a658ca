// Walking, copying and running primitive descriptors and primitives.
#include "dispatch/primitive.hpp"

#include <oneapi/dnnl/dnnl.h>

#include "api/handles.hpp"
#include "observe/stopwatch.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

constexpr std::string_view cache_blob_tag = "PDCB";

// A blob is a tag, the id that it was made for, and what the plugin saved.
std::string blob_header(const PrimitiveDesc& desc) {
    return join(cache_blob_tag, cache_blob_id(desc).size(), ":", cache_blob_id(desc));
}

// The time runs from an idle stream to an idle stream, so a device's call does not only enqueue.
[[gnu::cold]] void execute_profiled(const PrimitiveDesc& desc, Stream& stream, Arguments arguments) {
    stream.wait();
    const Stopwatch stopwatch;
    execute(desc, stream, arguments);
    stream.wait();
    stream.profile->add(uint64_t(stopwatch.seconds() * 1e9));
}

} // namespace

dnnl_status_t dnnl_primitive_desc_next_impl(dnnl_primitive_desc_t desc) {
    return guarded([&] {
        const size_t position = non_null(desc, "the primitive descriptor").choice->position;
        const Choice* next = desc->ranking->at(position + 1);
        if (!next) return dnnl_last_impl_reached;
        desc->choice = next;
        return dnnl_success;
    });
}

dnnl_status_t dnnl_primitive_desc_clone(dnnl_primitive_desc_t* result, const_dnnl_primitive_desc_t desc) {
    return answer(result, [&] { return new PrimitiveDesc(non_null(desc, "the primitive descriptor")); });
}

dnnl_status_t dnnl_primitive_desc_destroy(dnnl_primitive_desc_t desc) {
    delete desc;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_desc_get_attr(const_dnnl_primitive_desc_t desc,
                                           const_dnnl_primitive_attr_t* attr) {
    return answer(attr, [&] { return &non_null(desc, "the primitive descriptor").problem().attributes; });
}

dnnl_status_t dnnl_primitive_create(dnnl_primitive_t* result, const_dnnl_primitive_desc_t desc) {
    return answer(result, [&] { return new Primitive(non_null(desc, "the primitive descriptor")); });
}

dnnl_status_t dnnl_primitive_create_from_cache_blob(dnnl_primitive_t* result,
                                                    const_dnnl_primitive_desc_t desc, size_t size,
                                                    const uint8_t* blob) {
    return answer(result, [&] {
        const std::string_view bytes(reinterpret_cast<const char*>(&non_null(blob, "the blob")), size);
        require(bytes.starts_with(cache_blob_tag), "the blob is not a plugdnn cache blob");
        // A blob only saves time. One from another release, device or problem is passed over.
        const std::string header = blob_header(non_null(desc, "the primitive descriptor"));
        return new Primitive(*desc,
                             bytes.starts_with(header) ? bytes.substr(header.size()) : std::string_view());
    });
}

dnnl_status_t dnnl_primitive_get_cache_blob(const_dnnl_primitive_t primitive, size_t* size, uint8_t* blob) {
    return guarded([&] {
        const PrimitiveDesc& desc = non_null(primitive, "the primitive").desc;
        copy_out(blob_header(desc) + desc.plan().save(), size, blob);
    });
}

dnnl_status_t dnnl_primitive_get_primitive_desc(const_dnnl_primitive_t primitive,
                                                const_dnnl_primitive_desc_t* desc) {
    return answer(desc, [&] { return &non_null(primitive, "the primitive").desc; });
}

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream, int count,
                                     const dnnl_exec_arg_t* args) {
    return guarded([&] {
        require(count == 0 || (count > 0 && args), "the list of arguments is not valid");
        const PrimitiveDesc& desc = non_null(primitive, "the primitive").desc;
        if (non_null(stream, "the stream").profile)
            return execute_profiled(desc, *stream, {args, size_t(count)});
        execute(desc, *stream, {args, size_t(count)});
    });
}

dnnl_status_t dnnl_primitive_destroy(dnnl_primitive_t primitive) {
    delete primitive;
    return dnnl_success;
}
