// Shadow A/B: the first call of each distinct problem also runs on the back ends of PLUGDNN_SHADOW.
//
// Both sides run on private copies of the live inputs, before the real call, so the program's own
// buffers are only ever read. No failure here reaches the program.
#pragma once

#include "dispatch/primitive.hpp"

namespace plugdnn::core {

// `pool` is the call's, so that both sides run on the threads that the program lends.
void shadow_once(const PrimitiveDesc& desc, Arguments arguments, void* pool);

} // namespace plugdnn::core
