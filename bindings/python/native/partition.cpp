#include "partition.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <plugdnn/plugdnn.h>

#include <algorithm>
#include <list>

#include "device.hpp"
#include "ops.hpp"
#include "tensors.hpp"

namespace nb = nanobind;

namespace plugdnn::python {
namespace {

using dnnl::graph::compiled_partition;
using dnnl::graph::logical_tensor;
using Ports = std::vector<logical_tensor>;
using Integers = std::vector<int64_t>;

constexpr size_t most_compilations = 64;

const dnnl::engine& cpu() {
    static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    return engine;
}

// It lives as long as the tensor.
Mirror* mirror_of(nb::handle tensor) {
    return nb::cast<Mirror*>(nb::getattr(tensor, "_plugdnn_mirror", nb::none()));
}

Ports make_ports(const nb::list& described) {
    Ports ports;
    for (const nb::handle port : described) ports.push_back(make_port(port));
    return ports;
}

logical_tensor laid_out(const logical_tensor& port, const TensorView& tensor,
                        logical_tensor::property_type property) {
    if (tensor.type != port.data.data_type)
        throw dnnl::error(dnnl_invalid_arguments, "a tensor has another type than when the graph was traced");
    return {port.get_id(), port.get_data_type(), Integers(tensor.sizes.begin(), tensor.sizes.end()),
            Integers(tensor.strides.begin(), tensor.strides.end()), property};
}

dnnl::graph::partition whole_graph(const nb::list& ops, dnnl::engine::kind kind,
                                   const plugdnn_graph_options& options) {
    dnnl::graph::graph whole(kind);
    size_t id = 0;
    for (const nb::handle described : ops) whole.add_op(make_op(id++, described));
    graph::set_options(whole, options);
    whole.finalize();
    const std::vector<dnnl::graph::partition> parts = whole.get_partitions();
    for (const dnnl::graph::partition& part : parts)
        if (!part.is_supported()) throw dnnl::error(dnnl_unimplemented, graph::refusal(part).c_str());
    return parts.at(0);
}

// The interpreter's lock guards its state, and is released while it compiles or executes.
class Partition {
public:
    Partition(const nb::list& ops, const nb::list& inputs, const nb::list& outputs,
              const nb::tuple& constants, const nb::capsule& exchange_table, graph::store& store,
              const std::string& backends, int weight_bits, bool on_gpu)
        : on_gpu_(on_gpu),
          reader_(exchange_table),
          constants_(constants),
          inputs_(make_ports(inputs)),
          outputs_(make_ports(outputs)),
          graph_(whole_graph(ops, engine().get_kind(),
                             {.backends = backends.empty() ? nullptr : backends.c_str(),
                              .store = store.get(),
                              .weights = weight_bits == 8   ? dnnl_s8
                                         : weight_bits == 4 ? dnnl_s4
                                                            : dnnl_data_type_undef,
                              .allow_winograd = 1,
                              .constants_on_host = on_gpu})) {
        for (const nb::handle constant : constants_) {
            const TensorView tensor = reader_.read(constant);
            logical_tensor& port = inputs_.at(constant_buffers_.size());
            port = laid_out(port, tensor, logical_tensor::property_type::constant);
            constant_buffers_.push_back(tensor.data);
        }
    }

    void run(const Integers& parameters, const nb::tuple& inputs, const nb::tuple& outputs) {
        const Call call = read_call(parameters, inputs, outputs);
        execute(compiled_for(call, parameters), call, nullptr);
    }

    nb::list profile(const Integers& parameters, const nb::tuple& inputs, const nb::tuple& outputs) {
        const Call call = read_call(parameters, inputs, outputs);
        const compiled_partition compiled = compiled_for(call, parameters);
        const std::vector<plugdnn_graph_step> steps = graph::steps(compiled);
        std::vector<double> seconds(steps.size());
        execute(compiled, call, seconds.data());
        nb::list rows;
        for (size_t index = 0; index < steps.size(); ++index) {
            const plugdnn_graph_step& step = steps[index];
            rows.append(nb::make_tuple(step.op_id, step.implementation, step.problem, seconds[index]));
        }
        return rows;
    }

private:
    struct Key {
        Integers numbers; // The parameters, and each tensor's type, rank, sizes and strides.
        std::string selection;

        bool operator==(const Key&) const = default;
    };

    struct Call {
        Key key;
        std::vector<TensorView> tensors; // Inputs that are not constant, and then outputs.
        std::vector<void*> buffers;      // The constants', and then those of `tensors`.
        std::vector<HostTensor> for_gpu; // The same as `tensors`.
    };

    const dnnl::engine& engine() const { return on_gpu_ ? gpu() : cpu(); }

    Call read_call(const Integers& parameters, const nb::tuple& inputs, const nb::tuple& outputs) const {
        if (constants_.size() + inputs.size() != inputs_.size() || outputs.size() != outputs_.size())
            throw nb::value_error("the partition needs one tensor for each port");
        Call call{.key = {parameters, plugdnn_get_backends()}, .buffers = constant_buffers_};
        Integers& numbers = call.key.numbers;
        for (const nb::tuple* group : {&inputs, &outputs}) {
            for (const nb::handle object : *group) {
                const TensorView& tensor = call.tensors.emplace_back(reader_.read(object));
                call.buffers.push_back(tensor.data);
                if (on_gpu_) call.for_gpu.push_back({tensor, mirror_of(object)});
                numbers.insert(numbers.end(), {tensor.type, int64_t(tensor.sizes.size())});
                numbers.insert(numbers.end(), tensor.sizes.begin(), tensor.sizes.end());
                numbers.insert(numbers.end(), tensor.strides.begin(), tensor.strides.end());
            }
        }
        return call;
    }

    compiled_partition compiled_for(const Call& call, const Integers& parameters) {
        const auto known = std::ranges::find(recent_, call.key, &Compilation::key);
        if (known != recent_.end()) {
            recent_.splice(recent_.begin(), recent_, known);
        } else {
            recent_.push_front({call.key, compile(call, parameters)});
            if (recent_.size() > most_compilations) recent_.pop_back();
        }
        return recent_.front().compiled;
    }

    compiled_partition compile(const Call& call, const Integers& parameters) const {
        constexpr auto variable = logical_tensor::property_type::variable;
        Ports inputs = inputs_;
        Ports outputs = outputs_;
        auto tensor = call.tensors.begin();
        for (logical_tensor& port : std::span(inputs).subspan(constants_.size()))
            port = laid_out(port, *tensor++, variable);
        for (logical_tensor& port : outputs) port = laid_out(port, *tensor++, variable);
        const nb::gil_scoped_release unlocked;
        return graph::compile(graph_, inputs, outputs, engine(), parameters);
    }

    void execute(const compiled_partition& compiled, const Call& call, double* seconds) const {
        const nb::gil_scoped_release unlocked;
        if (on_gpu_) {
            const std::span tensors(call.for_gpu);
            return execute_on_gpu(compiled, constant_buffers_,
                                  tensors.first(tensors.size() - outputs_.size()),
                                  tensors.last(outputs_.size()), seconds);
        }
        static thread_local const dnnl::stream stream(cpu());
        void* const* buffers = call.buffers.data();
        dnnl::error::wrap_c_api(
            plugdnn_graph_execute(compiled.get(), stream.get(), buffers, buffers + inputs_.size(), seconds),
            "cannot execute the partition");
    }

    struct Compilation {
        Key key;
        compiled_partition compiled;
    };

    bool on_gpu_;
    TensorReader reader_;
    nb::tuple constants_; // The store knows them by address, so they outlive the compilations.
    std::vector<void*> constant_buffers_;
    Ports inputs_;
    Ports outputs_;
    dnnl::graph::partition graph_;
    std::list<Compilation> recent_;
};

} // namespace

void bind_partition(nb::module_& module) {
    module.attr("FIRST_PARAMETER") = graph::parameter(0);
    module.def("open_gpu", [] { gpu(); });
    nb::class_<graph::store>(module, "Store").def(nb::init<>());
    nb::class_<Mirror>(module, "Mirror").def(nb::init<>()).def("grow", &Mirror::grow);
    nb::class_<Partition>(module, "Partition")
        .def(nb::init<const nb::list&, const nb::list&, const nb::list&, const nb::tuple&, const nb::capsule&,
                      graph::store&, const std::string&, int, bool>())
        .def("run", &Partition::run)
        .def("profile", &Partition::profile);
}

} // namespace plugdnn::python
