// Turns a list of C++ implementations into a plugin. Include it in one file, and write there:
//
//     PLUGDNN_PLUGIN(plugin) {
//         plugin.add(dnnl_eltwise, "relu", features::none, plan_relu);
//     }
//
// If the body throws, the plugin does not start, and the message is its reason.
#pragma once

#include <deque>
#include <functional>
#include <plugdnn/sdk/planner.hpp>
#include <vector>

namespace plugdnn {

class PluginBuilder {
public:
    using PlanFunction = std::function<Outcome(const Planner&)>;

    // Implementations of one kind rank in the order in which they are added.
    void add(dnnl_primitive_kind_t kind, std::string name, uint32_t features, PlanFunction plan) {
        Entry& entry = entries_.emplace_back(Entry{std::move(name), std::move(plan), {}});
        entry.table = {sizeof entry.table, entry.name.c_str(), kind,           features,       &entry,
                       &plan_state,        &prepare_state,     &execute_state, &destroy_state, &save_state,
                       &brgemm_function};
        tables_.push_back(&entry.table);
    }

    void provide_devices(const plugdnn_device_api& devices) { description_.devices = &devices; }

    // For `dnnl_brgemm_release_hw_context`: frees the processor state that ukernels leave on a thread.
    void on_release_of_hardware_context(void (*release)()) {
        description_.release_hardware_context = release;
    }

    static const plugdnn_plugin* start(const plugdnn_host* services, void (*describe)(PluginBuilder&)) {
        detail::host_table = services;
        static PluginBuilder* plugin = nullptr; // Never freed: kernels may run while the process exits.
        const dnnl_status_t status = catching([&] {
            plugin = new PluginBuilder;
            describe(*plugin);
        });
        if (status != dnnl_success) return nullptr;
        plugin->description_.implementation_count = plugin->tables_.size();
        plugin->description_.implementations = plugin->tables_.data();
        return &plugin->description_;
    }

private:
    struct Entry {
        std::string name;
        PlanFunction plan;
        plugdnn_implementation table;
    };

    struct State {
        ProblemView problem;
        std::unique_ptr<Kernel> kernel;
    };

    static dnnl_status_t plan_state(void* entry, plugdnn_plan* plan) {
        return catching([&] {
            Outcome kernel = static_cast<Entry*>(entry)->plan(Planner(*plan));
            if (!kernel) return dnnl_unimplemented;
            plan->state = new State{*plan->problem, std::move(kernel)};
            return dnnl_success;
        });
    }

    static dnnl_status_t prepare_state(void* state, const void* blob, size_t blob_size) {
        return catching([&] {
            Kernel& kernel = *static_cast<State*>(state)->kernel;
            if (blob) kernel.restore({static_cast<const char*>(blob), blob_size});
            kernel.prepare();
        });
    }

    static dnnl_status_t execute_state(const void* state, const plugdnn_execution* call) {
        const auto& [problem, kernel] = *static_cast<const State*>(state);
        const Execution execution(problem, *call);
        const Kernel& target = *kernel;
        return catching([&] { target.execute(execution); });
    }

    static void destroy_state(void* state) { delete static_cast<State*>(state); }

    static dnnl_status_t save_state(const void* state, plugdnn_write_bytes write, void* sink) {
        return catching([&] {
            const std::string saved = static_cast<const State*>(state)->kernel->save();
            write(sink, saved.data(), saved.size());
        });
    }

    static plugdnn_brgemm_function brgemm_function(const void* state) {
        return static_cast<const State*>(state)->kernel->brgemm_function();
    }

    std::deque<Entry> entries_;
    std::vector<const plugdnn_implementation*> tables_;
    plugdnn_plugin description_{sizeof description_, PLUGDNN_ABI_MAJOR, PLUGDNN_ABI_MINOR};
};

} // namespace plugdnn

#define PLUGDNN_PLUGIN(builder)                                                       \
    static void plugdnn_describe_plugin(::plugdnn::PluginBuilder&);                   \
    extern "C" const plugdnn_plugin* plugdnn_plugin_start(const plugdnn_host* host) { \
        return ::plugdnn::PluginBuilder::start(host, plugdnn_describe_plugin);        \
    }                                                                                 \
    static void plugdnn_describe_plugin(::plugdnn::PluginBuilder&(builder))
