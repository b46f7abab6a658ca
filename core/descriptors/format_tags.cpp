#include "descriptors/memory_desc.hpp"

namespace plugdnn::core {

const char* tag_letters(dnnl_format_tag_t tag) {
    static constexpr const char* letters[] = {
        nullptr,
        "any",
#define DNNL_FORMAT_TAG(name) #name,
#include <oneapi/dnnl/dnnl_format_tags.def>
#undef DNNL_FORMAT_TAG
    };
    return size_t(tag) < std::size(letters) ? letters[tag] : nullptr;
}

} // namespace plugdnn::core
