// A plugin whose plans keep a byte for each element. For `exp` those bytes are scratch memory instead, and
// for `tanh` planning holds a lock for a while.
#include <cstring>
#include <mutex>
#include <plugdnn/sdk.hpp>
#include <thread>

namespace {

using namespace plugdnn;

std::mutex planning;

class Tabulated : public Kernel {
public:
    Tabulated(Dim elements, bool is_eager) : elements_(elements), table_(is_eager ? elements : 0, 1) {}
    void prepare() override { table_.resize(elements_, 1); }
    void execute(const Execution& /*execution*/) const override {}

private:
    Dim elements_;
    std::vector<char> table_;
};

class Scribbler : public Kernel {
public:
    explicit Scribbler(size_t bytes) : bytes_(bytes) {}
    void execute(const Execution& execution) const override {
        std::memset(execution.call().scratch, 1, bytes_);
    }

private:
    size_t bytes_;
};

template <bool is_eager>
Outcome plan(const Planner& planner) {
    const std::lock_guard lock(planning);
    if (planner.problem().algorithm() == dnnl_eltwise_tanh)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    planner.choose_default_layouts();
    const Dim elements = volume(planner.problem()[DNNL_ARG_SRC]);
    if (planner.problem().algorithm() != dnnl_eltwise_exp)
        return std::make_unique<Tabulated>(elements, is_eager);
    planner.book_scratch(elements);
    return std::make_unique<Scribbler>(elements);
}

} // namespace

PLUGDNN_PLUGIN(plugin) {
    plugin.add(dnnl_eltwise, "eager", features::none, plan<true>);
    plugin.add(dnnl_eltwise, "lazy", features::none, plan<false>);
}
