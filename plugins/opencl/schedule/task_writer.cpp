#include "schedule/task_writer.hpp"

#include "schedule/compiler.hpp"
#include "schedule/space.hpp"

namespace plugdnn::opencl {
namespace {

// In the order of ElementType.
constexpr std::array element_types{dnnl_f32, dnnl_s32,     dnnl_bf16,    dnnl_f16, dnnl_s8,
                                   dnnl_u8,  dnnl_f8_e5m2, dnnl_f8_e4m3, dnnl_s4,  dnnl_u4};

size_t element_type(DataType type) {
    return std::find(element_types.begin(), element_types.end(), type == dnnl_boolean ? dnnl_u8 : type) -
           element_types.begin();
}

bool is_input(ProblemView problem, int argument) {
    const int row = problem.slot(argument);
    return row >= 0 && problem.arguments()[row].access == plugdnn_read;
}

} // namespace

bool is_supported(DataType type) { return element_type(type) < element_types.size(); }

Coordinate TaskWriter::coordinate(const Axis& axis) {
    return {axis.stride, axis.table ? schedule_.append(*axis.table) : 0};
}

Access TaskWriter::offsets(const View& view) {
    return {.origin = view.origin,
            .step_stride = view.step_stride,
            .batch = coordinate(view.axes[batch_axis]),
            .row = coordinate(view.axes[row_axis]),
            .depth = coordinate(view.axes[depth_axis]),
            .column = coordinate(view.axes[column_axis]),
            .type = short(element_type(view.type)),
            .columns_increase = view.axes[column_axis].increases()};
}

Access TaskWriter::access(const View& view) {
    constexpr size_t slots_for_outputs = 3;
    const std::vector<int>& taken = launch_.arguments;
    const bool has_no_slot = taken.size() >= buffer_slots - slots_for_outputs &&
                             std::find(taken.begin(), taken.end(), view.argument) == taken.end();
    if (has_no_slot && is_input(schedule_.problem(), view.argument)) return access(spilled(view));
    Access access = offsets(view);
    access.slot = slot_of(view.argument);
    return access;
}

short TaskWriter::slot_of(int argument) {
    std::vector<int>& taken = launch_.arguments;
    const auto slot = short(std::find(taken.begin(), taken.end(), argument) - taken.begin());
    if (slot >= buffer_slots) throw Error(dnnl_unimplemented, "a kernel would write too many buffers");
    if (slot == std::ssize(taken)) taken.push_back(argument);
    return slot;
}

View TaskWriter::spilled(const View& view) {
    const size_t bytes = byte_span(schedule_.problem()[view.argument]);
    const size_t offset = schedule_.planner().book_scratch(bytes).offset;
    if (bytes > 0) launch_.spills.push_back({view.argument, offset, bytes});
    View copy = view;
    copy.argument = scratch_argument;
    copy.origin += Dim(offset) * 8 / bit_width(view.type);
    return copy;
}

template <class Source>
Code TaskWriter::write_code(const Source& source) {
    const std::vector<Instruction> instructions = compile(source, [this](const View& view) {
        const Access written = access(view);
        return int(schedule_.append(&written, sizeof written));
    });
    return {int(schedule_.append(instructions)), int(instructions.size())};
}

Code TaskWriter::code(const Stores& stores) { return write_code(stores); }
Code TaskWriter::code(const Expression& formula) { return write_code(formula); }

} // namespace plugdnn::opencl
