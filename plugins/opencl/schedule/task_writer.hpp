// Writes the task of one launch into a schedule's tables, and assigns its buffers to the kernel's slots.
// All views here are folded: see space.hpp.
#pragma once

#include "schedule/schedule.hpp"

namespace plugdnn::opencl {

// Whether the kernels can read this type.
bool is_supported(DataType type);

class TaskWriter {
public:
    explicit TaskWriter(Schedule& schedule) : schedule_(schedule) {}

    Access access(const View& view);
    // For a view that stands for positions in the tables, and has no buffer.
    Access offsets(const View& view);
    Code code(const Stores& stores);
    Code code(const Expression& formula);

    template <class Task>
    void launch(const ProgramSpec& spec, const Task& task, Dim groups) {
        launch_.task = schedule_.append(&task, sizeof task);
        launch_.groups = groups;
        schedule_.add(spec, std::move(launch_));
    }

private:
    Coordinate coordinate(const Axis& axis);
    short slot_of(int argument);
    View spilled(const View& view);
    template <class Source>
    Code write_code(const Source& source);

    Schedule& schedule_;
    Launch launch_{.arguments = {scratch_argument}};
};

} // namespace plugdnn::opencl
