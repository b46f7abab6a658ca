// A schedule is a primitive as a list of kernel launches. It is written once, at planning, with the
// operations of operations.hpp. An execution only enqueues it: the host never waits for the device.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "runtime/device.hpp"
#include "schedule/expression.hpp"

namespace plugdnn::opencl {

enum class Style {
    vector,   // For processors: a lone work-item with wide vectors, and no local memory.
    workgroup // For GPUs: many work-items with short vectors, which cooperate through local memory.
};

// An input that found no slot among a kernel's buffers, and goes to scratch memory first.
struct Spill {
    int argument;
    size_t scratch_offset, bytes;
};

struct Launch {
    ProgramSpec spec;
    std::shared_ptr<const Program> program; // Once the schedule is complete.
    Dim task;                               // Its position in the tables.
    Dim groups;
    std::vector<int> arguments; // By slot.
    std::vector<Spill> spills;
};

struct Stage {
    Dim repetitions = 1;
    std::vector<Launch> launches;
};

// Only building a kernel shows that it takes smaller work-groups than its device does.
struct TooManyWorkers {
    int most;
};

class Schedule {
public:
    // Without a style, it has the one that suits the device.
    Schedule(const Planner& planner, std::optional<Style> style, int most_workers);

    const Planner& planner() const { return planner_; }
    ProblemView problem() const { return planner_.problem(); }
    const Limits& limits() const { return limits_; }
    Style style() const { return style_; }
    Style native_style() const { return limits().has_vector_registers ? Style::vector : Style::workgroup; }
    // `streamed` is the element type of the main tensor, for a kernel whose speed is that of memory.
    ProgramSpec spec_for(const char* kernel, Style style, DataType streamed = {}) const;
    // Whether the problem repays programs of its own, which a small one leaves to the general ones.
    bool is_specialized() const;
    // Whether an int holds every position and offset so far, with room to spare.
    bool has_short_offsets() const;
    // For a kernel that counts more positions than any tensor has elements.
    void expect_positions(Dim count) { most_positions_ = std::max(most_positions_, count); }

    // False for an argument that the problem lacks.
    View view(int argument) const;
    // The argument broadcast over `shape`, from axis `first` on, or a constant if it is absent.
    Expression operand(int argument, Shape shape, float absent, int first = 0) const;
    // Returns the offset. The planner hears of the total only once the schedule is complete.
    Dim book_scratch(Dim bytes) const;
    // Scratch memory without gaps: row-major, or with its axes in the order in which `model` has them.
    View temporary(const Sizes& shape, DataType type = dnnl_f32, const View& model = {}) const;
    // A forward pass asks for a workspace of this tensor, and a backward pass gets that workspace.
    View workspace(const Tensor& tensor) const;

    // Runs the launches that `body` adds `count` times. Views move by their step strides.
    void repeat(Dim count, const std::function<void()>& body);
    // Within `repeat`: runs the launches that `body` adds once, before the loop.
    void before_loop(const std::function<void()>& body);

    // Appends to the tables, and returns the position.
    Dim append(const void* data, size_t bytes);
    template <class Element>
    Dim append(const std::vector<Element>& list) {
        return append(list.data(), list.size() * sizeof(Element));
    }

    void add(Launch launch);

    // Builds the programs that are new, so that a failed build declines the problem. Leaves the schedule
    // empty. May throw TooManyWorkers, which asks for another schedule.
    Outcome into_kernel();

private:
    const Planner& planner_;
    std::shared_ptr<Device> device_;
    Limits limits_;
    Style style_;
    mutable Dim scratch_size_ = 0;
    Dim most_positions_ = 0;
    Sizes tables_{0};
    std::vector<Stage> stages_{Stage{}};
    size_t open_stage_ = 0;
};

} // namespace plugdnn::opencl
