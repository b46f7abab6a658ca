// Seeded problems, as text. They favour what users run most (f32, common layouts) and what breaks
// kernels most (sizes just off a vector's width, padding, gaps, broadcasts), and now and then draw
// anything that the API allows.
#pragma once

#include <oneapi/dnnl/dnnl_types.h>

#include <span>
#include <string>

#include "check/generator/dice.hpp"

namespace plugdnn::check {

class Draft;
class Layer;

struct Primitive {
    dnnl_primitive_kind_t kind;
    const char* name;       // As in a trace.
    const char* short_name; // As in the short form.
    void (*draw)(Draft&);
    void (*draw_layer)(Layer&); // Null if no network has it.
};

std::span<const Primitive> generated_primitives();

// Problem `number` of a primitive. It depends on nothing but the arguments.
std::string generate_problem(const Primitive& primitive, uint64_t seed, int number, bool is_long);

// These two draw a problem of between a sixteenth of the budget and all of it.
//
// One of any kind that the API allows, with sizes of any magnitude: large, long, thin or flat.
std::string generate_stretched_problem(const Primitive& primitive, uint64_t seed, int number,
                                       const Budget& budget);
// A layer that a network might have, in short form. The primitive must have a `draw_layer`.
std::string generate_layer(const Primitive& primitive, uint64_t seed, int number, const Budget& budget);

} // namespace plugdnn::check
