// Writes the task of one launch into a schedule's tables, assigns its buffers to the kernel's slots, and
// specializes its program. All views here are folded: see space.hpp.
#pragma once

#include "schedule/compiler.hpp"
#include "schedule/schedule.hpp"

namespace plugdnn::opencl {

// Whether the kernels can read this type.
bool is_supported(DataType type);
// Its ElementType.
int element_type(DataType type);

class TaskWriter {
public:
    TaskWriter(Schedule& schedule, ProgramSpec spec, LaneLayout lane_layout)
        : schedule_(schedule), lane_layout_(lane_layout), launch_{.spec = std::move(spec)} {}

    Access access(const View& view);
    // For a view that stands for positions, and has no buffer.
    Access offsets(const View& view);
    // Its Progression, and the number that goes with that.
    std::pair<int, Dim> coordinate(const Axis& axis);
    Code code(const Stores& stores);
    Code code(const Expression& formula);

    template <class Task>
    void launch(Task task, Dim groups) {
        task.form.lane_layout = lane_layout_;
        launch_.task = schedule_.append(&task, sizeof task);
        launch_.groups = groups;
        finish_launch(&task.form, sizeof task.form);
    }

private:
    Contiguity contiguity_of(const View& view) const;
    int slot_of(int argument);
    View spilled(const View& view);
    template <class Source>
    Code write_code(const Source& source);
    void specialize(const void* form, size_t bytes);
    void finish_launch(const void* form, size_t bytes);

    Schedule& schedule_;
    LaneLayout lane_layout_;
    std::vector<Statement> statements_;
    Launch launch_;
};

} // namespace plugdnn::opencl
