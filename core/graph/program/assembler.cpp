#include "graph/program/assembler.hpp"

#include <plugdnn/sdk/values.hpp>

#include "graph/program/arena.hpp"

namespace plugdnn::core::graph {
namespace {

// Writing over a smaller temporary is slower than writing beside it, since other cores' caches still share
// it.
constexpr size_t least_overwritten = size_t{1} << 20;

// Primitives have no s64, so it is copied as pairs of s32.
Tensor as_copied(const Tensor& layout) {
    if (layout.type != dnnl_s64) return layout;
    Dims strides(Shape(layout.strides, layout.rank));
    for (Dim& stride : strides) stride *= 2;
    return with_strides(any_tensor(Dims(shape_of(layout)).append(Dims{2}), dnnl_s32),
                        strides.append(Dims{1}));
}

template <class Visit>
void for_each_location(Step& step, Visit&& visit) {
    for (Location& location : step.arguments) visit(location);
    if (step.indexing) visit(step.indexing->indices);
}

// Whether a step's main output may have the buffer of this input.
bool works_in_place(const Step& step, int input) {
    const Problem& problem = step.desc.problem();
    if (step.indexing || input != (problem.is_backward() ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC)) return false;
    const Tensor& output = problem[problem.is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST];
    const bool allows =
        is_one_of(problem.kind, dnnl_eltwise, dnnl_binary, dnnl_softmax, dnnl_batch_normalization,
                  dnnl_layer_normalization, dnnl_group_normalization);
    return (allows || step.is_copy) && same_layout(problem[input], output) &&
           problem[input].type == output.type;
}

} // namespace

size_t byte_offset(DataType type, Dim elements) {
    require_support(bit_width(type) != 4 || elements % 2 == 0,
                    "a part of a four-bit tensor cannot start within a byte");
    return bytes_of(type, elements);
}

Assembler::Assembler(Engine& engine, Attributes attributes, std::vector<bool> inputs_on_host)
    : attributes_(std::move(attributes)),
      program_{.engine = &engine, .inputs_on_host = std::move(inputs_on_host)} {}

Place Assembler::add_buffer(Region region, size_t number, const Tensor& layout, bool is_constant) {
    buffers_.push_back({region, uint32_t(number), size_t(byte_span(layout)), volume(layout), is_constant});
    return {uint32_t(buffers_.size() - 1), 0, layout};
}

Place Assembler::input(size_t port, const Tensor& layout, bool is_constant) {
    const Place given = add_buffer(Region::input, port, layout, is_constant);
    // A primitive takes a host scalar as it is.
    const bool is_scalar = !is_constant && volume(layout) == 1;
    if (program_.engine->is_cpu() || !program_.inputs_on_host[port] || is_scalar) return given;
    const Place sent = allocate(layout, is_constant);
    const Tensor bytes = row_major({Dim(byte_span(layout))}, dnnl_u8);
    if (Step* step = add_step(plan_copy(bytes, bytes), std::array{given, sent})) step->is_upload = true;
    return sent;
}

Place Assembler::literal(std::span<const double> contents, const Tensor& layout, bool is_constant) {
    std::string bytes(byte_span(layout), '\0');
    for (size_t index = 0; index < contents.size(); ++index)
        store_value(bytes.data(), layout.type, Dim(index), contents[index]);
    Engine& engine = *program_.engine;
    void* buffer = program_.literals.emplace_back(engine, bytes.size()).get();
    if (engine.is_cpu()) {
        std::ranges::copy(bytes, static_cast<char*>(buffer));
    } else if (buffer) {
        engine.with_queue([&](void* queue) {
            engine.check(engine.api().write(queue, buffer, 0, bytes.size(), bytes.data()));
        });
    }
    program_.literal_buffers.push_back(buffer);
    program_.literal_hashes.push_back(std::hash<std::string>()(bytes));
    return add_buffer(Region::literal, program_.literals.size() - 1, layout, is_constant);
}

Place Assembler::allocate(const Tensor& layout, bool is_constant) {
    if (!is_constant) return add_buffer(Region::arena, 0, layout, false);
    program_.constants.push_back({size_t(byte_span(layout))});
    return add_buffer(Region::constant, program_.constants.size() - 1, layout, true);
}

bool Assembler::is_whole_temporary(const Place& place) const {
    const Slot& slot = buffers_[place.buffer];
    for (int axis = 0; axis < place.layout.rank; ++axis)
        if (place.layout.strides[axis] == 0 && place.layout.dims[axis] > 1) return false;
    return slot.region == Region::arena && place.offset == 0 && slot.elements == volume(place.layout) &&
           slot.size == size_t(byte_span(place.layout));
}

Problem Assembler::new_problem(dnnl_primitive_kind_t kind) const {
    return {.kind = kind, .attributes = attributes_};
}

PrimitiveDesc Assembler::plan(Problem problem, bool plans_own_forward) const {
    return PrimitiveDesc(ranking_for({.problem = std::move(problem),
                                      .engine = program_.engine,
                                      .plans_own_forward = plans_own_forward,
                                      .threads = threads_}));
}

PrimitiveDesc Assembler::plan_copy(const Tensor& from, const Tensor& to) const {
    Problem problem = new_problem(dnnl_reorder);
    problem.set(DNNL_ARG_FROM, make_desc(as_copied(from)));
    problem.set(DNNL_ARG_TO, make_desc(as_copied(to)));
    return plan(std::move(problem));
}

Step* Assembler::add_step(const PrimitiveDesc& desc, std::span<const Place> places) {
    if (!desc.plan().has_work()) return nullptr;
    Step step{.desc = desc, .origin = origin};
    bool runs_once = false;
    step.arguments.reserve(places.size());
    for (size_t slot = 0; slot < places.size(); ++slot) {
        step.arguments.push_back({Region::arena, places[slot].buffer, places[slot].offset});
        runs_once |= (desc.plan().bindings()[slot].access & plugdnn_write) && is_constant(places[slot]);
    }
    // A constant that an earlier compilation left needs no kernel.
    if (!runs_once) static_cast<void>(Primitive(desc));
    return &(runs_once ? program_.constant_steps : program_.steps).emplace_back(std::move(step));
}

void Assembler::add(const PrimitiveDesc& desc, std::span<const Place> places) { add_step(desc, places); }

void Assembler::copy(const Place& from, const Place& to) {
    if (volume(to.layout) == 0) return;
    add_step(plan_copy(from.layout, to.layout), std::array{from, to})->is_copy =
        same_layout(from.layout, to.layout) && from.layout.type == to.layout.type;
}

void Assembler::copy_by_index(const Place& from, const Place& to, const Place& indices, Indexing indexing) {
    if (volume(to.layout) == 0 || indexing.count == 0) return;
    indexing.indices = {Region::arena, indices.buffer, indices.offset};
    add_step(plan_copy(from.layout, to.layout), std::array{from, to})->indexing = indexing;
}

Place Assembler::in_layout(const Place& place, const Tensor& layout) {
    if (same_layout(place.layout, layout) && place.layout.type == layout.type) return place;
    const Place copied = allocate(layout, is_constant(place));
    copy(place, copied);
    return copied;
}

void Assembler::deliver(const Place& place, size_t port, Tensor layout) {
    if (is_any(layout))
        layout = is_dense(place.layout) && is_whole_temporary(place) ? place.layout : row_major(layout);
    program_.output_layouts.resize(std::max(program_.output_layouts.size(), port + 1));
    program_.output_layouts[port] = layout;
    if (!same_layout(place.layout, layout) || !is_whole_temporary(place))
        return copy(place, add_buffer(Region::output, port, layout, false));
    buffers_[place.buffer].region = Region::output;
    buffers_[place.buffer].number = uint32_t(port);
}

std::optional<std::pair<uint32_t, uint32_t>> Assembler::in_place_pair(size_t position,
                                                                      const Lives& lives) const {
    const Step& step = program_.steps[position];
    const auto bindings = step.desc.plan().bindings();
    std::optional<uint32_t> input, output;
    for (size_t slot = 0; slot < bindings.size(); ++slot) {
        const auto [region, buffer, offset] = step.arguments[slot];
        const bool is_result = (bindings[slot].access & plugdnn_write) &&
                               is_one_of(bindings[slot].id, DNNL_ARG_DST, DNNL_ARG_DIFF_SRC);
        if (is_result && lives[buffer].first == position) output = buffer;
        if (offset == 0 && lives[buffer].last == position && works_in_place(step, bindings[slot].id))
            input = buffer;
    }
    if (!input || !output || std::ranges::count(step.arguments, *input, &Location::buffer) > 1)
        return std::nullopt;
    if (buffers_[*input].is_constant || buffers_[*input].size != buffers_[*output].size) return std::nullopt;
    return std::pair{*input, *output};
}

Program Assembler::finish() && {
    Lives lives(buffers_.size());
    for (size_t position = 0; position < program_.steps.size(); ++position) {
        for_each_location(program_.steps[position], [&](const Location& location) {
            lives[location.buffer] = {std::min(lives[location.buffer].first, position), position};
        });
    }

    Arena arena;
    std::vector<std::optional<size_t>> starts(buffers_.size());
    const auto resolve = [&](Location& location) {
        const Slot& slot = buffers_[location.buffer];
        location = {slot.region, slot.number, location.offset + starts[location.buffer].value_or(0)};
    };
    size_t scratch_size = 0;
    for (size_t position = 0; position < program_.steps.size(); ++position) {
        Step& step = program_.steps[position];
        if (const auto pair = in_place_pair(position, lives)) {
            const Slot &from = buffers_[pair->first], &to = buffers_[pair->second];
            if (from.region == Region::input && to.region == Region::output &&
                !program_.inputs_on_host[from.number])
                program_.in_place.emplace_back(from.number, to.number);
            if (from.region == Region::arena && to.region == Region::arena &&
                from.size >= least_overwritten) {
                starts[pair->second] = starts[pair->first];
                lives[pair->first].last = never;
            }
        }
        for_each_location(step, [&](const Location& location) {
            const Slot& slot = buffers_[location.buffer];
            if (slot.region == Region::constant) program_.constants[slot.number].is_kept = true;
            if (slot.region == Region::arena && !starts[location.buffer])
                starts[location.buffer] = arena.allocate(slot.size);
        });
        for_each_location(step, [&](Location& location) {
            const uint32_t buffer = location.buffer;
            if (starts[buffer] && lives[buffer].last == position) {
                arena.release(*starts[buffer], buffers_[buffer].size);
                lives[buffer].last = never;
            }
            resolve(location);
        });
        if (step.desc.plan().engine().is_cpu())
            scratch_size = std::max(scratch_size, step.desc.plan().scratch_size());
    }
    for (Step& step : program_.constant_steps) for_each_location(step, resolve);
    program_.temporaries_size = arena.size();
    program_.arena_size = arena.size() + scratch_size;
    return std::move(program_);
}

} // namespace plugdnn::core::graph
