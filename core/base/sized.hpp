// The structs of the C interfaces that start with `struct_size`, and so may be older or newer than ours.
#pragma once

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace plugdnn::core {

// Our version of such a struct: fields that theirs is too old for are zero, and newer ones are dropped.
template <class Sized>
Sized copy_sized(const Sized* theirs, const char* what) {
    require(theirs != nullptr, what, " is null");
    Sized ours{};
    std::memcpy(&ours, theirs, std::min(theirs->struct_size, sizeof ours));
    ours.struct_size = sizeof ours;
    return ours;
}

} // namespace plugdnn::core
