#include "schedule/task_writer.hpp"

#include <cstring>

#include "schedule/space.hpp"

namespace plugdnn::opencl {
namespace {

// In the order of ElementType.
constexpr std::array element_types{dnnl_f32, dnnl_s32,     dnnl_bf16,    dnnl_f16, dnnl_s8,
                                   dnnl_u8,  dnnl_f8_e5m2, dnnl_f8_e4m3, dnnl_s4,  dnnl_u4};

bool is_input(ProblemView problem, int argument) {
    const int row = problem.slot(argument);
    return row >= 0 && problem.arguments()[row].access == plugdnn_read;
}

Progression progression_of(const Axis& axis) {
    if (axis.pattern) return axis.pattern->table.empty() ? progression_computed : progression_listed;
    return axis.stride == 0   ? progression_constant
           : axis.stride == 1 ? progression_unit
                              : progression_strided;
}

// The ints of a form, as the source text of its initializer.
std::string initializer(const void* form, size_t bytes) {
    std::vector<int> numbers(bytes / sizeof(int));
    std::memcpy(numbers.data(), form, bytes);
    std::string text;
    for (const int number : numbers) text += std::to_string(number) + ',';
    return text;
}

} // namespace

int element_type(DataType type) {
    return int(std::ranges::find(element_types, type == dnnl_boolean ? dnnl_u8 : type) -
               element_types.begin());
}

bool is_supported(DataType type) { return element_type(type) < std::ssize(element_types); }

Contiguity TaskWriter::contiguity_of(const View& view) const {
    if (launch_.spec.workers == 1)
        return view.axes[column_axis].increases() ? vectors_increasing : vectors_scattered;
    return lane_layout_ == lanes_whole && has_aligned_vectors(view, column_axis, launch_.spec.lanes)
               ? vectors_aligned
               : vectors_scattered;
}

std::pair<int, Dim> TaskWriter::coordinate(const Axis& axis) {
    const Progression progression = progression_of(axis);
    if (!axis.pattern) return {progression, axis.stride};
    if (progression == progression_listed) return {progression, schedule_.append(axis.pattern->table)};
    const Terms terms{axis.pattern->constant_offset, std::ssize(axis.pattern->digits)};
    const Dim position = schedule_.append(&terms, sizeof terms);
    schedule_.append(axis.pattern->digits);
    return {progression, position};
}

Access TaskWriter::offsets(const View& view) {
    AccessForm form{.type = element_type(view.type), .contiguity = contiguity_of(view)};
    Offsets offsets{view.origin};
    for (int axis = 0; axis < coordinate_count; ++axis)
        std::tie(form.progressions[axis], offsets.coordinates[axis]) =
            coordinate(axis == step_axis ? Axis{.stride = view.step_stride} : view.axes[axis]);
    return {form, offsets};
}

Access TaskWriter::access(const View& view) {
    constexpr size_t reserved_slots = 4; // For outputs and scratch memory.
    const std::vector<int>& taken = launch_.arguments;
    const bool has_no_slot = taken.size() >= buffer_slots - reserved_slots &&
                             std::find(taken.begin(), taken.end(), view.argument) == taken.end();
    if (has_no_slot && is_input(schedule_.problem(), view.argument)) return access(spilled(view));
    Access access = offsets(view);
    access.first.slot = slot_of(view.argument);
    return access;
}

int TaskWriter::slot_of(int argument) {
    std::vector<int>& taken = launch_.arguments;
    const auto slot = int(std::find(taken.begin(), taken.end(), argument) - taken.begin());
    if (slot >= buffer_slots) throw Error(dnnl_unimplemented, "a kernel would write too many buffers");
    if (slot == std::ssize(taken)) taken.push_back(argument);
    return slot;
}

View TaskWriter::spilled(const View& view) {
    const size_t bytes = byte_span(schedule_.problem()[view.argument]);
    const size_t offset = schedule_.book_scratch(bytes);
    if (bytes > 0) launch_.spills.push_back({view.argument, offset, bytes});
    View copy = view;
    copy.argument = scratch_argument;
    copy.origin += Dim(offset) * 8 / bit_width(view.type);
    return copy;
}

template <class Source>
Code TaskWriter::write_code(const Source& source) {
    const std::vector<Statement> code = compile(source, [this](const View& view) { return access(view); });
    const int begin = int(statements_.size());
    statements_.insert(statements_.end(), code.begin(), code.end());
    return {begin, int(statements_.size())};
}

Code TaskWriter::code(const Stores& stores) { return write_code(stores); }
Code TaskWriter::code(const Expression& formula) { return write_code(formula); }

void TaskWriter::specialize(const void* form, size_t bytes) {
    std::string instructions, calls;
    for (size_t number = 0; number < statements_.size(); ++number) {
        instructions += initializer(&statements_[number].instruction, sizeof(Instruction));
        calls += "X(" + std::to_string(number) + ')';
    }
    launch_.spec.is_specialized = true;
    launch_.spec.buffers = int(launch_.arguments.size());
    launch_.spec.define("TASK_FORM", initializer(form, bytes));
    launch_.spec.define("INSTRUCTIONS", instructions);
    launch_.spec.define("INSTRUCTION_COUNT", int(statements_.size()));
    launch_.spec.define("EACH_INSTRUCTION(X)", calls);
    if (schedule_.has_short_offsets()) launch_.spec.define("HAS_SHORT_OFFSETS", 1);
}

void TaskWriter::finish_launch(const void* form, size_t bytes) {
    schedule_.append(statements_);
    if (launch_.spec.workers > 1 && schedule_.is_specialized()) specialize(form, bytes);
    schedule_.add(std::move(launch_));
}

} // namespace plugdnn::opencl
