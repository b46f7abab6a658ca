// What the library costs around its kernels. The program uses oneDNN's API alone, so with oneDNN
// preloaded it times that instead.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <dnnl.hpp>
#include <functional>
#include <thread>

namespace {

using dnnl::memory;
using Step = std::function<void()>;

// A product of `rows` x 16 by 16 x 16, with room for the most rows that are asked for.
class Product {
public:
    static constexpr int most_rows = 400;

    dnnl::matmul::primitive_desc describe(int rows) const {
        return {engine_, matrix(rows), weights_, matrix(rows)};
    }
    dnnl::matmul::primitive_desc describe_again() const { return {engine_, data_, weights_, data_}; }

    void run(const dnnl::primitive& primitive) const { primitive.execute(stream_, arguments_); }
    void run_in_c(const dnnl::primitive& primitive) const {
        dnnl_primitive_execute(primitive.get(), stream_.get(), int(table_.size()), table_.data());
    }

    Product() {
        for (const int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}) {
            const memory& buffer = arguments_[id] = memory(matrix(most_rows), engine_);
            std::fill_n(static_cast<float*>(buffer.get_data_handle()), most_rows * width, 1.F);
            table_.push_back({id, buffer.get()});
        }
    }

private:
    static constexpr int width = 16;
    static memory::desc matrix(int rows) {
        return {{rows, width}, memory::data_type::f32, memory::format_tag::ab};
    }

    static inline const dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
    dnnl::stream stream_{engine_};
    memory::desc data_ = matrix(4);
    memory::desc weights_ = matrix(width);
    std::unordered_map<int, memory> arguments_;
    std::vector<dnnl_exec_arg_t> table_;
};

// The median of nine batches.
double nanoseconds(int batch, const Step& step) {
    std::vector<double> samples;
    while (samples.size() < 9) {
        const auto start = std::chrono::steady_clock::now();
        for (int call = 0; call < batch; ++call) step();
        samples.push_back(
            std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
            batch);
    }
    std::sort(samples.begin(), samples.end());
    return samples[samples.size() / 2];
}

// Each thread has its own stream and buffers. Gives the slower thread's time.
double on_two_threads(const std::function<double(const Product&)>& measure) {
    double other = 0;
    std::thread second([&] { other = measure(Product()); });
    const double own = measure(Product());
    second.join();
    return std::max(own, other);
}

} // namespace

int main() try {
    constexpr int batch = 50'000;
    const Product product;
    const dnnl::primitive shared(product.describe_again());
    const auto call = [&](const Product& own) { return nanoseconds(batch, [&] { own.run(shared); }); };
    const auto recreate = [](const Product& own) {
        return nanoseconds(batch, [&] { dnnl::primitive{own.describe_again()}; });
    };
    const auto report = [](const char* what, double time) { std::printf("  %-44s %9.0f ns\n", what, time); };

    std::printf("%s\n", product.describe_again().impl_info_str());
    report("a tiny call, C API", nanoseconds(batch, [&] { product.run_in_c(shared); }));
    report("a tiny call, C++ API", call(product));
    report("a known descriptor and primitive", recreate(product));
    int rows = 8;
    report("a new shape: describe, create and run",
           nanoseconds(40, [&] { product.run(dnnl::primitive(product.describe(++rows))); }));
    report("a tiny call, from two threads", on_two_threads(call));
    report("a known descriptor, from two threads", on_two_threads(recreate));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
