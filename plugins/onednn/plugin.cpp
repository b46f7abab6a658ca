// onednn: hands each problem to the real oneDNN, which picks its own best kernel and runs it on its own
// threads.
#include <plugdnn/sdk.hpp>

#include "attributes.hpp"
#include "descriptors.hpp"
#include "layouts.hpp"

namespace plugdnn::onednn {
namespace {

class LibraryKernel : public Kernel {
public:
    LibraryKernel(const Planner& planner, Descriptor descriptor)
        : descriptor_(std::move(descriptor)), threads_(planner.threads()) {
        const ProblemView problem = planner.problem();
        for (const Argument& argument : problem.arguments()) {
            if (is_any(*argument.tensor)) planner.choose_layout(argument.id, chosen_layout(argument));
            if (is_quantization(argument.id)) {
                bind(argument.id,
                     flat_descs_
                         .emplace_back(to_desc(row_major({volume(*argument.tensor)}, argument.tensor->type)))
                         .get());
            } else if (argument.id != DNNL_ARG_WORKSPACE) {
                bind(argument.id, argument_desc(descriptor_, argument.id));
            }
        }
        if (const Dim size = bind_own(DNNL_ARG_WORKSPACE); size > 0 && !problem.is_backward())
            planner.keep_workspace(row_major({size}, dnnl_u8), workspace_format(descriptor_));
        scratch_ = planner.book_scratch(bind_own(DNNL_ARG_SCRATCHPAD));
    }

    void prepare() override {
        enter(threads_);
        primitive_ = create("create the primitive", ONEDNN(dnnl_primitive_create), descriptor_.get());
    }

    void execute(const Execution& execution) const override {
        enter(threads_);
        std::vector<Owned<dnnl_memory>> memories;
        std::vector<dnnl_exec_arg_t> arguments;
        for (const auto& [id, desc] : bindings_) {
            void* data = id == DNNL_ARG_SCRATCHPAD ? execution.scratch(scratch_) : execution.data(id);
            memories.push_back(create("wrap a buffer", ONEDNN(dnnl_memory_create), desc, engine(), data));
            arguments.push_back({id, memories.back().get()});
        }
        const Owned<dnnl_stream> stream =
            create("open a stream", ONEDNN(dnnl_stream_create), engine(), dnnl_stream_default_flags);
        check(ONEDNN(dnnl_primitive_execute)(primitive_.get(), stream.get(), int(arguments.size()),
                                             arguments.data()),
              "execute");
    }

private:
    Tensor chosen_layout(const Argument& argument) const {
        const_dnnl_memory_desc_t chosen = argument_desc(descriptor_, argument.id);
        return chosen ? with_layout(*argument.tensor, chosen) : row_major(*argument.tensor);
    }

    void bind(int id, const_dnnl_memory_desc_t desc) {
        if (desc) bindings_.emplace_back(id, desc);
    }

    // An argument that only oneDNN knows the shape of. Returns its size.
    Dim bind_own(int id) {
        const_dnnl_memory_desc_t desc = argument_desc(descriptor_, id);
        bind(id, desc);
        return desc ? Dim(ONEDNN(dnnl_memory_desc_get_size)(desc)) : 0;
    }

    Descriptor descriptor_;
    int threads_;
    std::vector<Desc> flat_descs_;
    std::vector<std::pair<int, const_dnnl_memory_desc_t>> bindings_;
    ScratchSlot scratch_;
    Owned<dnnl_primitive> primitive_;
};

Outcome plan(const Planner& planner) {
    enter(planner.threads());
    try {
        Descriptor descriptor = describe(planner.problem());
        log_message(plugdnn_log_debug, std::string("oneDNN chose ") + implementation_name(descriptor));
        if (planner.problem().algorithm() == dnnl_convolution_auto) {
            dnnl_alg_kind_t algorithm = dnnl_convolution_direct;
            check(ONEDNN(dnnl_primitive_desc_query)(descriptor.get(), dnnl_query_alg_kind, 0, &algorithm),
                  "name its algorithm");
            planner.resolve_algorithm(algorithm);
        }
        planner.promise_zero_padding();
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
        if (kind != dnnl_gemm) plugin.add(dnnl_primitive_kind_t(kind), "best", understood, onednn::plan);
}
