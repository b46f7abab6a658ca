// Queries of a primitive descriptor.
#include <oneapi/dnnl/dnnl.h>

#include "api/handles.hpp"
#include "dispatch/primitive.hpp"
#include "problem/schema.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

constexpr int no_argument = DNNL_ARG_UNDEF;

bool is_normalization(const Problem& problem) {
    return is_one_of(problem.kind, dnnl_batch_normalization, dnnl_layer_normalization,
                     dnnl_group_normalization);
}

int nth(std::initializer_list<int> ids, int index) {
    return size_t(index) < ids.size() ? ids.begin()[index] : no_argument;
}

// A normalization's statistics count among its sources if it reads them, and otherwise among its results.
int statistics_id(const Problem& problem, int index, uint32_t access) {
    return access_of(problem, DNNL_ARG_VARIANCE) == access
               ? nth({no_argument, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE}, index)
               : no_argument;
}

int source_id(const Problem& problem, int index) {
    if (is_one_of(problem.kind, dnnl_concat, dnnl_sum))
        return index < DNNL_ARG_MULTIPLE_SRC ? DNNL_ARG_MULTIPLE_SRC + index : no_argument;
    if (is_normalization(problem) && index > 0) return statistics_id(problem, index, plugdnn_read);
    return nth({DNNL_ARG_SRC_0, DNNL_ARG_SRC_1, DNNL_ARG_SRC_2, DNNL_ARG_SRC_3}, index);
}

int destination_id(const Problem& problem, int index) {
    if (is_normalization(problem) && index > 0) return statistics_id(problem, index, plugdnn_write);
    return nth({DNNL_ARG_DST_0, DNNL_ARG_DST_1, DNNL_ARG_DST_2}, index);
}

// Weights are numbered without gaps, with the bias last.
int weights_id(const Problem& problem, int index, bool gradient) {
    const auto role = [&](int id) { return gradient ? gradient_of(id) : id; };
    if (is_normalization(problem)) {
        const int present = role(problem.has(role(DNNL_ARG_SCALE)) ? DNNL_ARG_SCALE : DNNL_ARG_SHIFT);
        return nth({present, present}, index);
    }
    for (const int id :
         {DNNL_ARG_WEIGHTS_0, DNNL_ARG_WEIGHTS_1, DNNL_ARG_WEIGHTS_2, DNNL_ARG_WEIGHTS_3, DNNL_ARG_BIAS})
        if (problem.has(role(id)) && index-- == 0) return role(id);
    return no_argument;
}

// Null if the query is not for a memory descriptor.
const dnnl_memory_desc* find_desc(const PrimitiveDesc& desc, dnnl_query_t what, int index) {
    const Problem& problem = desc.problem();
    const auto argument = [&](int id) {
        if (id == DNNL_ARG_SCRATCHPAD) return desc.choice->scratchpad.get();
        // oneDNN describes a mean even for RMS normalization, which has none.
        if (id == DNNL_ARG_MEAN && !problem.has(id)) id = DNNL_ARG_VARIANCE;
        const dnnl_memory_desc* found = index < 0 ? nullptr : problem.find(id);
        if (found && is_one_of(id, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE)) {
            // Under the shape in which the application gave them.
            const dnnl_memory_desc* given = desc.ranking->request().problem.find(DNNL_ARG_VARIANCE);
            if (problem.kind == dnnl_layer_normalization && given && !is_any(given->tensor)) return given;
        }
        return found ? found : zero_desc().get();
    };
    switch (what) {
        case dnnl_query_exec_arg_md: return argument(index);
        case dnnl_query_src_md: return argument(source_id(problem, index));
        case dnnl_query_dst_md: return argument(destination_id(problem, index));
        case dnnl_query_weights_md: return argument(weights_id(problem, index, false));
        case dnnl_query_diff_src_md:
            return argument(nth(
                {DNNL_ARG_DIFF_SRC_0, DNNL_ARG_DIFF_SRC_1, DNNL_ARG_DIFF_SRC_2, DNNL_ARG_DIFF_SRC_3}, index));
        case dnnl_query_diff_dst_md:
            return argument(nth({DNNL_ARG_DIFF_DST_0, DNNL_ARG_DIFF_DST_1, DNNL_ARG_DIFF_DST_2}, index));
        case dnnl_query_diff_weights_md: return argument(weights_id(problem, index, true));
        case dnnl_query_workspace_md: return argument(nth({DNNL_ARG_WORKSPACE}, index));
        case dnnl_query_scratchpad_md: return argument(nth({DNNL_ARG_SCRATCHPAD}, index));
        default: return nullptr;
    }
}

// oneDNN counts the operands of post-ops as inputs, but not scales and zero points.
int count_arguments(const PrimitiveDesc& desc, bool outputs) {
    const auto bindings = desc.plan().bindings();
    return int(std::count_if(bindings.begin(), bindings.end(), [&](const Plan::Binding& binding) {
        if (binding.id & (DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS) || binding.buffer > 0)
            return false;
        const bool is_saved_state = binding.id == DNNL_ARG_WORKSPACE && desc.problem().is_backward();
        return outputs == ((binding.access & plugdnn_write) && !is_saved_state);
    }));
}

// Whether this is one of oneDNN 2's queries for the operation descriptor of the problem's own kind.
bool asks_for_operation(dnnl_query_t what, const Problem& problem) {
    constexpr std::pair<dnnl_query_t, dnnl_primitive_kind_t> kinds[] = {
        {dnnl_query_convolution_d, dnnl_convolution},
        {dnnl_query_deconvolution_d, dnnl_deconvolution},
        {dnnl_query_shuffle_d, dnnl_shuffle},
        {dnnl_query_eltwise_d, dnnl_eltwise},
        {dnnl_query_softmax_d, dnnl_softmax},
        {dnnl_query_pooling_d, dnnl_pooling},
        {dnnl_query_pooling_v2_d, dnnl_pooling},
        {dnnl_query_lrn_d, dnnl_lrn},
        {dnnl_query_batch_normalization_d, dnnl_batch_normalization},
        {dnnl_query_layer_normalization_d, dnnl_layer_normalization},
        {dnnl_query_inner_product_d, dnnl_inner_product},
        {dnnl_query_rnn_d, dnnl_rnn},
        {dnnl_query_binary_d, dnnl_binary},
        {dnnl_query_matmul_d, dnnl_matmul},
        {dnnl_query_resampling_d, dnnl_resampling},
        {dnnl_query_reduction_d, dnnl_reduction},
        {dnnl_query_prelu_d, dnnl_prelu},
    };
    if (what == dnnl_query_logsoftmax_d) return problem.algorithm == dnnl_softmax_log;
    return what == dnnl_query_op_d ||
           std::find(std::begin(kinds), std::end(kinds), std::pair(what, problem.kind)) != std::end(kinds);
}

// Stores an answer in the type that its query documents.
class Reply {
public:
    explicit Reply(void* result) : result_(result) {}

    bool operator()(auto value) const {
        *static_cast<decltype(value)*>(result_) = value;
        return true;
    }

private:
    void* result_;
};

bool answer_parameter(const Problem& problem, dnnl_query_t what, const Reply& reply) {
    const Schema& schema = schema_of(problem.kind);
    const Parameters& values = problem.parameters;
    const auto has = [&](unsigned group) { return (schema.parameters & group) != 0; };
    switch (what) {
        case dnnl_query_prop_kind: return schema.passes != Passes::none && reply(problem.propagation);
        case dnnl_query_alg_kind: return has(has_algorithm) && reply(problem.algorithm);
        case dnnl_query_strides: return has(has_window) && reply(&values.strides);
        case dnnl_query_dilations: return has(has_window) && reply(&values.dilations);
        case dnnl_query_padding_l: return has(has_window) && reply(&values.padding_left);
        case dnnl_query_padding_r: return has(has_window) && reply(&values.padding_right);
        case dnnl_query_kernel: return has(has_kernel) && reply(&values.kernel);
        case dnnl_query_epsilon_f32: return has(has_epsilon) && reply(values.epsilon);
        case dnnl_query_flags: return has(has_flags) && reply(values.flags);
        case dnnl_query_alpha_f32: return has(has_alpha_beta) && reply(values.alpha);
        case dnnl_query_beta_f32: return has(has_alpha_beta) && reply(values.beta);
        case dnnl_query_axis_s32: return has(has_axis) && reply(values.axis);
        case dnnl_query_local_size_s64: return has(has_local_size_and_k) && reply(values.local_size);
        case dnnl_query_k_f32: return has(has_local_size_and_k) && reply(values.k);
        case dnnl_query_p_f32: return has(has_p) && reply(values.p);
        case dnnl_query_factors: return has(has_factors) && reply(&values.factors);
        case dnnl_query_cell_kind: return has(has_cell) && reply(problem.algorithm);
        case dnnl_query_direction: return has(has_cell) && reply(values.direction);
        case dnnl_query_activation_kind: return has(has_cell) && reply(values.activation);
        case dnnl_query_group_size_s64: return has(has_group_size) && reply(values.group_size);
        default: return false;
    }
}

bool answer_query(const PrimitiveDesc& desc, dnnl_query_t what, int index, const Reply& reply) {
    const Problem& problem = desc.problem();
    const Request& request = desc.ranking->request();
    const auto reorder_engine = [&](bool on_host) {
        return problem.kind == dnnl_reorder && reply(on_host ? &cpu_engine() : &desc.engine());
    };
    switch (what) {
        case dnnl_query_engine:
        case dnnl_query_scratchpad_engine: return reply(&desc.engine());
        case dnnl_query_reorder_src_engine: return reorder_engine(request.source_on_host);
        case dnnl_query_reorder_dst_engine: return reorder_engine(request.destination_on_host);
        case dnnl_query_primitive_kind: return reply(problem.kind);
        case dnnl_query_impl_info_str: return reply(desc.plan().implementation().name.c_str());
        case dnnl_query_num_of_inputs_s32: return reply(count_arguments(desc, false));
        case dnnl_query_num_of_outputs_s32: return reply(count_arguments(desc, true));
        case dnnl_query_time_estimate_f64: return desc.choice->seconds > 0 && reply(desc.choice->seconds);
        case dnnl_query_memory_consumption_s64:
            return reply(
                Dim(desc.choice->scratchpad->size || desc.choice->deferred ? 0 : desc.plan().scratch_size()));
        case dnnl_query_cache_blob_id_size_s64: return reply(Dim(cache_blob_id(desc).size()));
        case dnnl_query_cache_blob_id: return reply(cache_blob_id(desc).data());
        default: break;
    }
    if (const dnnl_memory_desc* found = find_desc(desc, what, index)) return reply(found);
    if (asks_for_operation(what, problem)) return reply(&*desc.choice->abi);
    return answer_parameter(problem, what, reply);
}

} // namespace

dnnl_status_t dnnl_primitive_desc_query(const_dnnl_primitive_desc_t desc, dnnl_query_t what, int index,
                                        void* result) {
    return guarded([&] {
        require(result != nullptr, "the result pointer is null");
        require(what > dnnl_query_undef && what <= dnnl_query_num_handles_s32, "query ", int(what),
                " is not valid");
        if (answer_query(non_null(desc, "the primitive descriptor"), what, index, Reply(result)))
            return dnnl_success;
        // The C++ getters ask in vain as a matter of course, so this costs no exception.
        set_last_error("this primitive does not answer that query");
        return dnnl_unimplemented;
    });
}

const_dnnl_memory_desc_t dnnl_primitive_desc_query_md(const_dnnl_primitive_desc_t desc, dnnl_query_t what,
                                                      int index) {
    return desc ? find_desc(*desc, what, index) : nullptr;
}

int dnnl_primitive_desc_query_s32(const_dnnl_primitive_desc_t desc, dnnl_query_t what, int index) {
    int value = 0;
    if (is_one_of(what, dnnl_query_num_of_inputs_s32, dnnl_query_num_of_outputs_s32, dnnl_query_axis_s32))
        dnnl_primitive_desc_query(desc, what, index, &value);
    return value;
}
