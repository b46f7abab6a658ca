// One implementation's acceptance of one problem: its layouts, its scratch size and its kernel.
#pragma once

#include <memory>

#include "base/fork.hpp"
#include "dispatch/request.hpp"
#include "problem/abi_problem.hpp"

namespace plugdnn::core {

class Plan {
public:
    // What an execution needs to know about one argument.
    struct Binding {
        int id;
        uint32_t access;
        size_t needed_bytes;
        size_t byte_offset;
        bool needs_zero_padding;
        const void* constant; // The data, if an attribute holds it.
        int buffer;           // Of a memory that has several.
    };

    // A question that is yet to be answered. `problem` is completed, without run-time dimensions.
    Plan(Problem problem, int threads, int workspace_format);
    Plan(const Plan&) = delete;
    Plan& operator=(const Plan&) = delete;
    ~Plan();

    // False if the implementation declines; with `wants_reason`, `last_error` then says why. The plan
    // can be offered to another until one accepts.
    bool offer_to(const Implementation& implementation, Engine& engine, bool wants_reason);

    const Implementation& implementation() const { return *implementation_; }
    // What runs beneath a wrapper. Empty for most implementations.
    const std::string& kernel() const { return kernel_; }
    const Problem& problem() const { return problem_; }
    ProblemView view() const { return abi_.view(); }
    // Where the kernel runs. For a CPU program that is offloaded, this is a device.
    Engine& engine() const { return *engine_; }
    int threads() const { return threads_; }
    size_t scratch_size() const { return scratch_size_; }
    double seconds() const { return seconds_; }
    int workspace_format() const { return workspace_format_; }
    std::span<const Binding> bindings() const { return {bindings_.data(), bindings_.size()}; }
    // False if every output is empty.
    bool has_work() const { return has_work_; }

    // What `prepare` keeps is added to this count of bytes.
    void charge_to(std::atomic<size_t>& account) { account_ = &account; }
    // Does the implementation's set-up, the first time only. Returns whether this was that time.
    bool prepare(std::string_view saved = {}) const;
    std::string save() const;
    plugdnn_brgemm_function brgemm_function() const; // May be null.
    // Runs the kernel, and then zeroes the padding that it leaves.
    void run(const plugdnn_execution& execution) const;
    // `data` has a pointer for each binding. Without `scratch`, the calling thread's own is used.
    void run_on_cpu(void* const* data, void* pool, void* scratch = nullptr) const;

private:
    void accept(const plugdnn_plan& answer);
    void adopt_layouts();
    void zero_output_padding(const plugdnn_execution& execution) const;

    Problem problem_;
    AbiProblem abi_;
    int threads_;
    int workspace_format_;
    const Implementation* implementation_ = nullptr;
    std::string kernel_;
    EngineRef engine_;
    void* state_ = nullptr;
    size_t scratch_size_ = 0;
    double seconds_ = 0;
    bool has_work_ = false;
    bool leaves_padding_ = false;
    boost::container::small_vector<Binding, 6> bindings_;
    std::atomic<size_t>* account_ = nullptr;
    mutable std::atomic<bool> prepared_ = false;
    mutable Mutex preparing_;
};

// What `plugdnn_host::plan_nested` needs to know about the question in progress.
struct Question {
    plugdnn_plan abi; // First, so that a plugin's pointer to it is a pointer to the whole.
    Engine* engine;
};

// Collects what a plugin writes through `plugdnn_write_bytes` in a std::string.
void append_bytes(void* text, const void* bytes, size_t size);

} // namespace plugdnn::core
