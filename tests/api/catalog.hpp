// A descriptor of every primitive and pass, made through the C++ API, with the attributes and layouts
// that are easiest to get wrong.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

using Desc = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

const dnnl::engine& cpu();

inline Desc plain(const Dims& shape, Type type = Type::f32) { return {shape, type, Dims{}}; }
inline Desc any(const Dims& shape, Type type = Type::f32) { return {shape, type, Tag::any}; }

const std::vector<dnnl::primitive_desc>& catalog();
