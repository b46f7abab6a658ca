// Process-wide objects are never destroyed, because applications call the library from their own
// static destructors and from threads that outlive `main`.
#pragma once

#include <utility>

namespace plugdnn::core {

template <class Object, class... Arguments>
Object& forever(Arguments&&... arguments) {
    return *new Object(std::forward<Arguments>(arguments)...);
}

} // namespace plugdnn::core
