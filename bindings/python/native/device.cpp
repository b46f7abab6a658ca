#include "device.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace plugdnn::python {
namespace {

using dnnl::memory;

dnnl::stream& this_threads_stream() {
    static thread_local dnnl::stream stream(gpu());
    return stream;
}

// A buffer as plain words or bytes, so that any strides hold on the device too.
memory::desc flat(int64_t bytes, bool has_words) {
    return {{has_words ? bytes / 4 : bytes},
            has_words ? memory::data_type::s32 : memory::data_type::u8,
            memory::format_tag::a};
}

memory room_for(const TensorView& tensor) { return {flat(tensor.bytes, false), gpu()}; }

enum class Towards { device, host };

// Of the bytes from `begin` up to `end`. The host's side is done with on return.
void copy(const TensorView& tensor, const memory& on_device, Towards side, int64_t begin, int64_t end) {
    if (begin >= end) return;
    const bool has_words = (begin | end) % 4 == 0;
    const memory::desc part = flat(end - begin, has_words);
    const memory here(part, dnnl::engine(dnnl::engine::kind::cpu, 0),
                      static_cast<char*>(tensor.data) + begin);
    const memory there(flat(end, has_words).submemory_desc(part.get_dims(), {has_words ? begin / 4 : begin}),
                       gpu(), on_device.get_data_handle());
    const auto& [from, to] = side == Towards::device ? std::tie(here, there) : std::tie(there, here);
    dnnl::reorder(from, to).execute(this_threads_stream(), from, to);
}

} // namespace

const dnnl::engine& gpu() {
    static const dnnl::engine engine(dnnl::engine::kind::gpu, 0);
    return engine;
}

const memory& Mirror::update(const TensorView& buffer, bool will_be_written) {
    if (!on_device_) on_device_ = room_for(buffer);
    const int64_t counted = std::min(will_be_written ? begin_ : end_, buffer.bytes);
    copy(buffer, on_device_, Towards::device, shared_, counted);
    shared_ = counted;
    return on_device_;
}

void Mirror::read_back(const TensorView& buffer) {
    copy(buffer, on_device_, Towards::host, begin_, std::min(end_, buffer.bytes));
    shared_ = end_;
}

void execute_on_gpu(const dnnl::graph::compiled_partition& compiled, std::vector<void*> constants,
                    std::span<const HostTensor> inputs, std::span<const HostTensor> outputs,
                    double* seconds) {
    // Tensors that are one on the host are on the device too.
    std::map<std::pair<void*, int64_t>, memory> copies;
    const auto copy_of = [&](const TensorView& view) -> memory& { return copies[{view.data, view.bytes}]; };
    std::vector<void*> read = std::move(constants), written;
    for (const auto& [view, mirror] : inputs) {
        memory& sent = copy_of(view);
        if (mirror) {
            sent = mirror->update(view, std::ranges::count(outputs, mirror, &HostTensor::mirror) > 0);
        } else if (!sent) {
            copy(view, sent = room_for(view), Towards::device, 0, view.bytes);
        }
        read.push_back(sent.get_data_handle());
    }
    for (const auto& [view, mirror] : outputs) {
        memory& result = copy_of(view);
        if (!result) result = room_for(view);
        written.push_back(result.get_data_handle());
    }
    dnnl::error::wrap_c_api(plugdnn_graph_execute(compiled.get(), this_threads_stream().get(), read.data(),
                                                  written.data(), seconds),
                            "cannot execute the partition");
    for (const auto& [view, mirror] : outputs)
        mirror ? mirror->read_back(view) : copy(view, copy_of(view), Towards::host, 0, view.bytes);
}

} // namespace plugdnn::python
