// An ordinary oneDNN program, for tests that need a process with its own environment.
//
//   client rank     the ranked lists of a ReLU and a matmul, one to a line
//   client compute  the bits of an in-place ReLU and an accumulating matmul, each run twice
#include <cstdio>
#include <dnnl.hpp>
#include <string>

namespace {

using dnnl::memory;

constexpr int size = 12;

struct Client {
    dnnl::engine engine{dnnl::engine::kind::cpu, 0};
    memory::desc square{{size, size}, memory::data_type::f32, memory::format_tag::ab};

    dnnl::primitive_desc relu() const {
        return dnnl::eltwise_forward::primitive_desc(engine, dnnl::prop_kind::forward_inference,
                                                     dnnl::algorithm::eltwise_relu, square, square, 0.F);
    }

    dnnl::primitive_desc accumulating_matmul() const {
        dnnl::post_ops sum;
        sum.append_sum();
        dnnl::primitive_attr attributes;
        attributes.set_post_ops(sum);
        return dnnl::matmul::primitive_desc(engine, square, square, square, attributes);
    }

    memory filled(float step) const {
        memory tensor(square, engine);
        auto* values = static_cast<float*>(tensor.get_data_handle());
        for (int index = 0; index < size * size; ++index) values[index] = float(index % 7 - 3) * step;
        return tensor;
    }
};

void print_ranking(dnnl::primitive_desc descriptor) {
    std::string names = descriptor.impl_info_str();
    while (descriptor.next_impl()) names.append(" ").append(descriptor.impl_info_str());
    // The descriptor stays on the last implementation, and stays usable.
    const dnnl::primitive last(descriptor);
    std::puts(names.ends_with(descriptor.impl_info_str()) && !descriptor.next_impl() ? names.c_str()
                                                                                     : "moved past the end");
}

void compute(const Client& client) {
    dnnl::stream stream(client.engine);
    const memory data = client.filled(0.3F);
    const memory weights = client.filled(0.7F);
    const memory result = client.filled(1.1F);
    for (int pass = 0; pass < 2; ++pass) {
        dnnl::primitive(client.relu()).execute(stream, {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}});
        dnnl::primitive(client.accumulating_matmul())
            .execute(stream, {{DNNL_ARG_SRC, data}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, result}});
    }
    for (int index = 0; index < size * size; ++index)
        std::printf("%a\n", static_cast<const float*>(result.get_data_handle())[index]);
}

} // namespace

int main(int count, char** words) try {
    const Client client;
    if (count > 1 && words[1] == std::string("rank")) {
        print_ranking(client.relu());
        print_ranking(client.accumulating_matmul());
    } else {
        compute(client);
    }
    return 0;
} catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return 3;
}
