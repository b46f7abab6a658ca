// A plugin of matrix products, each with a fault of the kind that a vendor ships: it is right on one call of
// a small problem on two threads.
#include <map>
#include <mutex>
#include <plugdnn/sdk.hpp>

namespace {

using namespace plugdnn;

enum class Fault { none, cached_weights, many_threads, one_thread, deep, large };

class Product : public Kernel {
public:
    Product(Fault fault, int threads) : fault_(fault), threads_(threads) {}

    void execute(const Execution& execution) const override {
        const Tensor& a = execution.problem()[DNNL_ARG_SRC];
        const Tensor& b = execution.problem()[DNNL_ARG_WEIGHTS];
        const Tensor& c = execution.problem()[DNNL_ARG_DST];
        const auto* source = execution.data<float>(DNNL_ARG_SRC);
        const float* weights = weights_at(execution.data<float>(DNNL_ARG_WEIGHTS), element_span(b));
        const Dim depth = a.dims[1] - Dim(drops_a_term(a.dims[1], volume(a) + volume(b) + volume(c)));
        for (Dim row = 0; row < c.dims[0]; ++row) {
            for (Dim column = 0; column < c.dims[1]; ++column) {
                double sum = 0;
                for (Dim k = 0; k < depth; ++k)
                    sum += double(source[row * a.strides[0] + k * a.strides[1]]) *
                           weights[k * b.strides[0] + column * b.strides[1]];
                execution.data<float>(DNNL_ARG_DST)[row * c.strides[0] + column * c.strides[1]] = float(sum);
            }
        }
    }

private:
    bool drops_a_term(Dim depth, Dim elements) const {
        return (fault_ == Fault::many_threads && threads_ > 2) ||
               (fault_ == Fault::one_thread && threads_ == 1) || (fault_ == Fault::deep && depth > 2048) ||
               (fault_ == Fault::large && elements > 300'000);
    }

    const float* weights_at(const float* address, Dim count) const {
        if (fault_ != Fault::cached_weights) return address;
        const std::lock_guard lock(mutex_);
        return cache_.try_emplace(address, address, address + count).first->second.data();
    }

    Fault fault_;
    int threads_;
    mutable std::mutex mutex_;
    mutable std::map<const float*, std::vector<float>> cache_;
};

Outcome plan(const Planner& planner, Fault fault) {
    planner.choose_default_layouts();
    const bool is_plain = planner.problem().all_tensors([](const Tensor& tensor) {
        return tensor.type == dnnl_f32 && tensor.rank == 2 && is_strided(tensor);
    });
    if (!is_plain || planner.problem().has(DNNL_ARG_BIAS)) return planner.decline("only a plain product");
    planner.name_kernel("three loops");
    return std::make_unique<Product>(fault, planner.threads());
}

} // namespace

PLUGDNN_PLUGIN(plugin) {
    const std::pair<const char*, Fault> kernels[] = {{"right", Fault::none},
                                                     {"cached_weights", Fault::cached_weights},
                                                     {"many_threads", Fault::many_threads},
                                                     {"one_thread", Fault::one_thread},
                                                     {"deep", Fault::deep},
                                                     {"large", Fault::large}};
    for (const auto& [name, fault] : kernels)
        plugin.add(dnnl_matmul, name, features::none,
                   [fault = fault](const Planner& planner) { return plan(planner, fault); });
}
