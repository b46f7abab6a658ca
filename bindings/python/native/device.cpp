#include "device.hpp"

#include <algorithm>

namespace plugdnn::python {
namespace {

using dnnl::memory;

dnnl::stream& this_threads_stream() {
    static thread_local dnnl::stream stream(gpu());
    return stream;
}

// All the bytes from the tensor's first element to its last, so that its strides hold on the device too.
memory on_host(const TensorView& tensor) {
    const bool has_words = tensor.bytes % 4 == 0;
    const memory::desc flat({has_words ? tensor.bytes / 4 : tensor.bytes},
                            has_words ? memory::data_type::s32 : memory::data_type::u8,
                            memory::format_tag::a);
    return {flat, dnnl::engine(dnnl::engine::kind::cpu, 0), tensor.data};
}

memory room_for(const TensorView& tensor) { return {on_host(tensor).get_desc(), gpu()}; }

// The host's side is done with on return.
void copy(const memory& from, const memory& to) {
    if (from.get_desc().get_size() > 0) dnnl::reorder(from, to).execute(this_threads_stream(), from, to);
}

memory uploaded(const TensorView& tensor) {
    memory on_device = room_for(tensor);
    copy(on_host(tensor), on_device);
    return on_device;
}

} // namespace

const dnnl::engine& gpu() {
    static const dnnl::engine engine(dnnl::engine::kind::gpu, 0);
    return engine;
}

std::shared_ptr<const memory> DeviceWeights::copy_of(const TensorView& tensor) {
    const std::pair key{tensor.data, tensor.bytes};
    if (auto known = copies_[key].lock()) return known;
    std::erase_if(copies_, [](const auto& entry) { return entry.second.expired(); });
    auto made = std::make_shared<const memory>(uploaded(tensor));
    this_threads_stream().wait(); // Other threads' streams will read it too.
    copies_[key] = made;
    return made;
}

void execute_on_gpu(const dnnl::graph::compiled_partition& compiled, std::vector<void*> constants,
                    std::span<const TensorView> inputs, std::span<const TensorView> outputs,
                    double* seconds) {
    std::vector<memory> sent, results;
    std::vector<void*> read = std::move(constants), written;
    for (const TensorView& input : inputs)
        read.push_back(sent.emplace_back(uploaded(input)).get_data_handle());
    for (const TensorView& output : outputs) {
        // What is updated in place on the host is on the device too.
        const auto same = std::ranges::find_if(inputs, [&](const TensorView& input) {
            return input.data == output.data && input.bytes == output.bytes;
        });
        results.push_back(same == inputs.end() ? room_for(output) : sent[same - inputs.begin()]);
        written.push_back(results.back().get_data_handle());
    }
    dnnl::error::wrap_c_api(plugdnn_graph_execute(compiled.get(), this_threads_stream().get(), read.data(),
                                                  written.data(), seconds),
                            "cannot execute the partition");
    for (size_t index = 0; index < outputs.size(); ++index) copy(results[index], on_host(outputs[index]));
}

} // namespace plugdnn::python
