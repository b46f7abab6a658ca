// A memory descriptor as bytes that users may store. Every release reads every earlier version.
#pragma once

#include <string>

#include "descriptors/memory_desc.hpp"

namespace plugdnn::core {

inline constexpr size_t largest_desc_blob = 680;

std::string blob_of(const dnnl_memory_desc& desc);

// oneDNN's call gives no size, so nothing past the first bytes is read unless those are ours.
// Fails for an opaque layout that its plugin has changed since.
Desc desc_from_blob(const uint8_t* blob);

} // namespace plugdnn::core
