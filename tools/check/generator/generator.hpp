// Seeded problems, as text. They favour what users run most (f32, common layouts) and what breaks
// kernels most (sizes just off a vector's width, padding, gaps, broadcasts), and now and then draw
// anything that the API allows.
#pragma once

#include <oneapi/dnnl/dnnl_types.h>

#include <span>
#include <string>

namespace plugdnn::check {

class Draft;

struct Primitive {
    dnnl_primitive_kind_t kind;
    const char* name;       // As in a trace.
    const char* short_name; // As in the short form.
    void (*draw)(Draft&);
};

std::span<const Primitive> generated_primitives();

// Problem `number` of a primitive. It depends on nothing but the arguments.
std::string generate_problem(const Primitive& primitive, uint64_t seed, int number, bool is_long);

} // namespace plugdnn::check
