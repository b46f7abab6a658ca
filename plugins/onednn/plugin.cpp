// onednn: hands each problem to the real oneDNN, which picks its own best kernel and runs it on its own
// threads.
#include <plugdnn/sdk.hpp>
#include <plugdnn/sdk/sparse.hpp>

#include "attributes.hpp"
#include "descriptors.hpp"
#include "layouts.hpp"
#include "workers.hpp"

namespace plugdnn::onednn {
namespace {

class LibraryKernel : public Kernel {
public:
    LibraryKernel(const Planner& planner, Descriptor descriptor)
        : descriptor_(std::move(descriptor)), threads_(planner.threads()) {
        const ProblemView problem = planner.problem();
        for (const Argument& argument : problem.arguments())
            if (argument.id != DNNL_ARG_WORKSPACE && owner_of_buffer(problem, argument.id) == argument.id)
                bind_argument(planner, argument);
        if (const_dnnl_memory_desc_t workspace = argument_desc(descriptor_, DNNL_ARG_WORKSPACE)) {
            bindings_.push_back({DNNL_ARG_WORKSPACE, workspace});
            planner.keep_workspace(row_major({size_of(workspace)}, dnnl_u8), workspace_format(descriptor_));
        }
        // oneDNN asks for these gradients even in a pass that is only for the data's.
        for (const int id : {DNNL_ARG_SCRATCHPAD, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT})
            if (const_dnnl_memory_desc_t desc = argument_desc(descriptor_, id); desc && !problem.has(id))
                bindings_.push_back({id, desc, planner.book_scratch(size_of(desc))});
    }

    void prepare() override {
        enter(threads_);
        primitive_ = create("create the primitive", ONEDNN(dnnl_primitive_create), descriptor_.get());
    }

    void execute(const Execution& execution) const override {
        enter(threads_);
        const AwakeWorkers workers(threads_);
        std::vector<Owned<dnnl_memory>> memories;
        std::vector<dnnl_exec_arg_t> arguments;
        for (const auto& [id, desc, scratch] : bindings_) {
            void* data = scratch ? execution.scratch(*scratch) : execution.data(id);
            memories.push_back(
                id == sparse_ ? wrap_sparse(execution, desc)
                              : create("wrap a buffer", ONEDNN(dnnl_memory_create), desc, engine(), data));
            arguments.push_back({id, memories.back().get()});
        }
        const Owned<dnnl_stream> stream =
            create("open a stream", ONEDNN(dnnl_stream_create), engine(), dnnl_stream_default_flags);
        check(ONEDNN(dnnl_primitive_execute)(primitive_.get(), stream.get(), int(arguments.size()),
                                             arguments.data()),
              "execute");
    }

private:
    struct Binding {
        int id;
        const_dnnl_memory_desc_t desc;
        std::optional<ScratchSlot> scratch{}; // For a buffer that is no argument of the problem.
    };

    static Dim size_of(const_dnnl_memory_desc_t desc) { return Dim(ONEDNN(dnnl_memory_desc_get_size)(desc)); }

    // oneDNN trusts the indices.
    Owned<dnnl_memory> wrap_sparse(const Execution& execution, const_dnnl_memory_desc_t desc) const {
        EncodedBuffers buffers = buffers_of(execution, sparse_);
        SparseRows::check(execution.problem()[sparse_], buffers);
        return create("wrap a buffer", ONEDNN(dnnl_memory_create_v2), desc, engine(), int(buffers.size()),
                      buffers.data());
    }

    // The descriptor does not describe the arguments that attributes add.
    void bind_argument(const Planner& planner, const Argument& argument) {
        const Tensor& tensor = *argument.tensor;
        if (is_sparse(tensor)) sparse_ = argument.id;
        const_dnnl_memory_desc_t desc =
            is_quantization(argument.id) ? nullptr : argument_desc(descriptor_, argument.id);
        if (is_any(tensor))
            planner.choose_layout(argument.id, desc ? with_layout(tensor, desc) : row_major(tensor));
        if (!desc)
            desc = own_descs_
                       .emplace_back(to_desc(
                           is_quantization(argument.id) ? row_major({volume(tensor)}, tensor.type) : tensor))
                       .get();
        bindings_.push_back({argument.id, desc});
    }

    Descriptor descriptor_;
    int threads_;
    int sparse_ = DNNL_ARG_UNDEF;
    std::vector<Desc> own_descs_;
    std::vector<Binding> bindings_;
    Owned<dnnl_primitive> primitive_;
};

Outcome plan(const Planner& planner) {
    enter(planner.threads());
    try {
        Descriptor descriptor = describe(planner.problem());
        planner.name_kernel(implementation_name(descriptor));
        if (planner.problem().algorithm() == dnnl_convolution_auto) {
            dnnl_alg_kind_t algorithm = dnnl_convolution_direct;
            check(ONEDNN(dnnl_primitive_desc_query)(descriptor.get(), dnnl_query_alg_kind, 0, &algorithm),
                  "name its algorithm");
            planner.resolve_algorithm(algorithm);
        }

        return std::make_unique<LibraryKernel>(planner, std::move(descriptor));
    } catch (const Error& error) {
        // oneDNN calls invalid some problems that are valid here, and another back end may take those.
        if (error.status() == dnnl_out_of_memory) throw;
        return planner.decline(error.what());
    }
}

} // namespace
} // namespace plugdnn::onednn

PLUGDNN_PLUGIN(plugin) {
    using namespace plugdnn;
    constexpr uint32_t understood = features::post_ops | features::quantization | plugdnn_feature_depthwise |
                                    plugdnn_feature_rnn_quantization | plugdnn_feature_opaque_layouts;
    onednn::enter(1);
    onednn::engine();
    for (int kind = dnnl_reorder; kind <= dnnl_group_normalization; ++kind)
        if (kind != dnnl_gemm)
            plugin.add(dnnl_primitive_kind_t(kind), "best",
                       understood | (kind == dnnl_matmul ? plugdnn_feature_sparse : 0), onednn::plan);
}
