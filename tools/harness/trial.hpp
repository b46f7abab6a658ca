// A primitive with all of its arguments, ready to be checked or timed, on any engine.
//
// Inputs depend only on the seed, the problem's shapes, the argument and the logical index, so every
// implementation and layout gets the same. A backward pass gets what its forward pass wrote.
#pragma once

#include <functional>
#include <optional>

#include "harness/descriptors.hpp"
#include "harness/result.hpp"

namespace plugdnn::harness {

struct TrialOptions {
    uint64_t seed = 0;
    bool special_values = false; // Puts NaN and infinities among the data.
    bool in_place = false;       // Shares one buffer between an input and an output, if the problem allows.
    dnnl::primitive primitive{}; // One made from the same descriptor, to share with another trial.
    // Makes the buffer of an argument, in place of the library.
    std::function<dnnl::memory(const dnnl::memory::desc&, const dnnl::engine&)> allocate;
    // Sees each input before it is used, and may change it.
    std::function<void(int id, HostTensor& values)> adjust_input;
};

struct SharedBuffer {
    int input;
    int output;
};

// The arguments that oneDNN lets be one buffer, if the problem has such a pair in one type and layout.
std::optional<SharedBuffer> in_place_arguments(ProblemView problem);

class Trial {
public:
    // Creates the primitive and its arguments, and loads the inputs.
    explicit Trial(Descriptor descriptor, TrialOptions options = {});

    // One call on fresh inputs. Outputs start as poison, so an element that it does not write shows.
    Result run();
    // Seconds per call over `calls` calls in a row, with no transfers among them.
    double time(int calls);
    // The same, with one call on each set of buffers, which take the place of its own.
    using Substitutes = std::map<int, dnnl::memory>;
    double time(std::span<const Substitutes> calls);

    // Puts another seed's inputs in the same buffers.
    void load_inputs(uint64_t seed);

    // The three parts of `run`.
    void reset();
    void execute();
    Result result() const;

    const Descriptor& descriptor() const { return descriptor_; }
    const std::map<int, dnnl::memory>& arguments() const { return arguments_; }

private:
    dnnl::memory make_argument(int id, const Tensor& tensor) const;
    void load_input(int id) const;
    void load_own_inputs() const;
    using Table = std::vector<dnnl_exec_arg_t>;
    void enqueue(const Table& table) const;
    double time(std::span<const Table> tables, int calls_each);

    Descriptor descriptor_;
    ProblemView problem_;
    TrialOptions options_;
    dnnl::primitive primitive_;
    dnnl::stream stream_;
    std::unique_ptr<Trial> forward_; // Where a backward pass reads what its forward pass wrote.
    std::optional<SharedBuffer> shared_;
    std::map<int, dnnl::memory> arguments_;
    Table table_;
};

// The bytes that a trial of this descriptor and its result take, roughly.
size_t memory_needed(const Descriptor& descriptor);

} // namespace plugdnn::harness
