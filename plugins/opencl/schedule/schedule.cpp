#include "schedule/schedule.hpp"

#include <bit>
#include <cstring>
#include <utility>

namespace plugdnn::opencl {
namespace {

// One execution's commands.
class Submission {
public:
    Submission(Device& device, const Execution& execution, cl_mem tables)
        : device_(device),
          execution_(execution),
          queue_(static_cast<cl_command_queue>(execution.call().queue)),
          tables_(tables),
          is_out_of_order_(
              query<cl_command_queue_properties>(clGetCommandQueueInfo, queue_, CL_QUEUE_PROPERTIES) &
              CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {}

    void enqueue(const Launch& launch, Dim step) const {
        for (const Spill& spill : launch.spills) {
            const auto [buffer, offset] = locate(spill.argument);
            keep_order();
            check(clEnqueueCopyBuffer(queue_, buffer, locate(scratch_argument).first, offset,
                                      spill.scratch_offset, spill.bytes, 0, nullptr, nullptr),
                  "clEnqueueCopyBuffer");
        }
        KernelArguments arguments{tables_, launch.task, step};
        for (size_t slot = 0; slot < launch.arguments.size(); ++slot)
            std::tie(arguments.buffers[slot], arguments.offsets.s[slot]) = locate(launch.arguments[slot]);
        keep_order();
        program_for(launch, arguments)->enqueue(queue_, arguments, launch.groups);
    }

    void flush() const {
        keep_order();
        check(clFlush(queue_), "clFlush");
    }

private:
    // A specialized program counts on aligned buffers. Only a call shows where a submemory starts, or a
    // buffer that lies over the application's own memory.
    std::shared_ptr<const Program> program_for(const Launch& launch, const KernelArguments& arguments) const {
        const ProgramSpec& spec = launch.spec;
        if (!spec.is_specialized) return launch.program;
        uintptr_t address_bits = 0;
        for (size_t slot = 0; slot < launch.arguments.size(); ++slot) {
            address_bits |= arguments.offsets.s[slot];
            if (cl_mem buffer = arguments.buffers[slot])
                address_bits |= query<uintptr_t>(clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR);
        }
        if (address_bits % bytes_of(dnnl_f32, spec.lanes) == 0) return launch.program;
        ProgramSpec careful = spec;
        careful.define("HAS_MISALIGNED_BUFFERS", 1);
        return device_.program(careful);
    }

    std::pair<cl_mem, size_t> locate(int argument) const {
        const plugdnn_execution& call = execution_.call();
        if (argument == scratch_argument) return {static_cast<cl_mem>(call.scratch), 0};
        const int row = execution_.problem().slot(argument);
        return {static_cast<cl_mem>(call.data[row]), call.offsets[row]};
    }

    // The application's own queue may be out of order.
    void keep_order() const {
        if (is_out_of_order_)
            check(clEnqueueBarrierWithWaitList(queue_, 0, nullptr, nullptr), "clEnqueueBarrierWithWaitList");
    }

    Device& device_;
    const Execution& execution_;
    cl_command_queue queue_;
    cl_mem tables_;
    bool is_out_of_order_;
};

class ScheduledKernel : public Kernel {
public:
    ScheduledKernel(std::shared_ptr<Device> device, Sizes tables, std::vector<Stage> stages)
        : device_(std::move(device)), host_tables_(std::move(tables)), stages_(std::move(stages)) {}

    void prepare() override {
        tables_ = device_->allocate(host_tables_.size() * sizeof(Dim), host_tables_.data());
        host_tables_ = Sizes();
    }

    void execute(const Execution& execution) const override {
        const Submission submission(*device_, execution, tables_.get());
        for (const Stage& stage : stages_)
            for (Dim step = 0; step < stage.repetitions; ++step)
                for (const Launch& launch : stage.launches) submission.enqueue(launch, step);
        submission.flush();
    }

private:
    std::shared_ptr<Device> device_;
    Sizes host_tables_;
    BufferHandle tables_;
    std::vector<Stage> stages_;
};

[[noreturn]] void refuse_scratch() {
    throw Error(dnnl_unimplemented, "it needs more scratch memory than one buffer of the device holds");
}

// The elements of the largest tensor, with its gaps.
Dim largest_extent(ProblemView problem) {
    Dim largest = 0;
    for (const Argument& argument : problem.arguments()) {
        const Tensor& tensor = *argument.tensor;
        largest = std::max({largest, volume(tensor), Dim(byte_span(tensor)) * 8 / bit_width(tensor.type)});
    }
    return largest;
}

} // namespace

Schedule::Schedule(const Planner& planner, std::optional<Style> style, int most_workers)
    : planner_(planner),
      device_(Device::of(static_cast<cl_device_id>(planner.plan().device->device),
                         static_cast<cl_context>(planner.plan().device->context))),
      limits_(device_->limits()),
      style_(style.value_or(native_style())) {
    limits_.workers = std::min(limits_.workers, most_workers);
}

ProgramSpec Schedule::spec_for(const char* kernel, Style style, DataType streamed) const {
    if (style == Style::vector) return {kernel, limits().vector_lanes, 1};
    // Memory serves 16 bytes a worker best. Otherwise eight lanes halve the instructions for each element.
    const bool has_words = is_one_of(streamed, dnnl_f32, dnnl_s32);
    return {kernel, has_words && is_specialized() ? 4 : 8, limits().workers};
}

// On a processor a build takes seconds, and wide vectors hide the cost of reading the form.
bool Schedule::is_specialized() const {
    constexpr Dim elements_per_unit = 256;
    return !limits().has_vector_registers &&
           largest_extent(problem()) >= elements_per_unit * limits().compute_units;
}

bool Schedule::has_short_offsets() const {
    const Tensor* workspace = planner_.plan().workspace;
    return std::max({largest_extent(problem()), scratch_size_, most_positions_, std::ssize(tables_),
                     workspace ? volume(*workspace) : 0}) < INT32_MAX / 4 * 3;
}

View Schedule::view(int argument) const {
    return problem().has(argument) ? View::of(argument, problem()[argument]) : View{};
}

Expression Schedule::operand(int argument, Shape shape, float absent, int first) const {
    if (!problem().has(argument)) return absent;
    return view(argument).placed(first, int(shape.size())).stretched(shape);
}

Dim Schedule::book_scratch(Dim bytes) const {
    constexpr Dim cache_line = 64;
    const Dim offset = std::exchange(scratch_size_, scratch_size_ + round_up(bytes, cache_line));
    if (scratch_size_ > limits().largest_buffer) refuse_scratch();
    return offset;
}

View Schedule::temporary(const Sizes& shape, DataType type, const View& model) const {
    const Axes axes = all_axes(int(shape.size()));
    const Axes order = model ? memory_order(model, axes) : axes;
    View view{scratch_argument, type};
    view.axes.resize(shape.size());
    Dim elements = 1;
    for (size_t place = order.size(); place-- > 0;) {
        const int axis = order[place];
        view.axes[axis] = Axis::regular(shape[axis], elements);
        if (__builtin_mul_overflow(elements, shape[axis], &elements) ||
            elements > limits().largest_buffer / bytes_of(type))
            refuse_scratch();
    }
    view.origin = book_scratch(bytes_of(type, elements)) / bytes_of(type);
    return view;
}

View Schedule::workspace(const Tensor& tensor) const {
    constexpr int only_format = 1;
    if (!problem().is_backward()) {
        planner_.keep_workspace(tensor, only_format);
        return View::of(DNNL_ARG_WORKSPACE, tensor);
    }
    if (!same_shape(problem()[DNNL_ARG_WORKSPACE], tensor))
        throw Error(dnnl_unimplemented, "the workspace is not that of this problem's forward pass");
    return view(DNNL_ARG_WORKSPACE);
}

void Schedule::repeat(Dim count, const std::function<void()>& body) {
    stages_.push_back({count});
    ++open_stage_;
    body();
    stages_.emplace_back();
    ++open_stage_;
}

void Schedule::before_loop(const std::function<void()>& body) {
    // Plain stages and loops alternate, so this is the open stage or the plain one before it.
    const size_t current = std::exchange(open_stage_, open_stage_ / 2 * 2);
    body();
    open_stage_ = current;
}

Dim Schedule::append(const void* data, size_t bytes) {
    const size_t position = tables_.size();
    tables_.resize(position + ceil_div(Dim(bytes), sizeof(Dim)));
    if (tables_.size() > INT32_MAX)
        throw Error(dnnl_unimplemented, "its tables of offsets would be too large");
    if (bytes > 0) std::memcpy(&tables_[position], data, bytes);
    return Dim(position);
}

void Schedule::add(Launch launch) {
    if (launch.groups > UINT32_MAX) throw Error(dnnl_unimplemented, "it needs more than 2^32 work-groups");
    stages_[open_stage_].launches.push_back(std::move(launch));
}

Outcome Schedule::into_kernel() {
    for (Stage& stage : stages_) {
        for (Launch& launch : stage.launches) {
            launch.program = device_->program(launch.spec);
            if (launch.program->most_workers() < size_t(launch.spec.workers))
                throw TooManyWorkers{int(std::bit_floor(launch.program->most_workers()))};
        }
    }
    planner_.book_scratch(scratch_size_);
    return std::make_unique<ScheduledKernel>(device_, std::move(tables_), std::move(stages_));
}

} // namespace plugdnn::opencl
