// Matmul and reorder with a sparse or packed tensor.
#include <plugdnn/sdk/sparse.hpp>

#include "primitives/primitives.hpp"
#include "support/epilogue.hpp"

namespace plugdnn::reference {
namespace {

const Argument& encoded_argument(ProblemView problem) {
    return *std::ranges::find_if(problem.arguments(),
                                 [](const Argument& argument) { return is_encoded(*argument.tensor); });
}

bool multiplies_entries(ProblemView problem) {
    return problem.kind() == dnnl_matmul && problem.has_feature(plugdnn_feature_sparse);
}

Tensor sums_of(ProblemView problem) { return row_major(with_type(problem[DNNL_ARG_DST], dnnl_f64)); }

} // namespace

size_t encoding_scratch_bytes(ProblemView problem) {
    if (!problem.has_feature(plugdnn_feature_sparse | plugdnn_feature_packed)) return 0;
    const Tensor& tensor = *encoded_argument(problem).tensor;
    if (!multiplies_entries(problem)) return byte_span(decoded(tensor));
    return byte_span(sums_of(problem)) + SparseRows::scratch_bytes(tensor);
}

void compute_decoded(const Execution& execution, void (*compute)(const Execution&)) {
    const ProblemView problem = execution.problem();
    const auto [id, access, tensor] = encoded_argument(problem);
    Tensor dense = decoded(*tensor);
    std::byte* const copy = execution.scratch({size_t(byte_span(unscaled_result_of(problem)))});
    if (access == plugdnn_read) {
        decode(*tensor, buffers_of(execution, id), copy);
    } else {
        std::fill_n(copy, byte_span(dense), std::byte{0}); // For its padding.
    }

    std::vector<Argument> arguments(problem.arguments().begin(), problem.arguments().end());
    std::vector<void*> data(execution.call().data, execution.call().data + arguments.size());
    arguments[problem.slot(id)].tensor = &dense;
    data[problem.slot(id)] = copy;
    plugdnn_problem dense_problem = *problem;
    dense_problem.arguments = arguments.data();
    plugdnn_execution call = execution.call();
    call.data = data.data();
    compute(Execution(dense_problem, call));

    if (access != plugdnn_read) encode(*tensor, copy, buffers_of(execution, id));
}

void compute_sparse_matmul(const Execution& execution) {
    const ProblemView problem = execution.problem();
    const auto [id, access, tensor] = encoded_argument(problem);
    const Tensor layout = sums_of(problem);
    const SparseRows sparse(execution, id, execution.scratch<int32_t>({size_t(byte_span(layout))}));
    const View dense(execution, id == DNNL_ARG_SRC ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC);
    const View sums(layout, execution.scratch({})), bias(execution, DNNL_ARG_BIAS);
    const auto value = [&, type = tensor->type](Dim entry) { return load_value(sparse.values, type, entry); };
    const Dim width = layout.dims[1], depth = problem[DNNL_ARG_SRC].dims[1];
    const bool has_sparse_source = id == DNNL_ARG_SRC;

    for_each_box(execution, shape_of(layout), {1, width}, [&](const Box& box) {
        const Dim row = box.start[0];
        double* const line = execution.scratch<double>({}) + row * width;
        std::fill_n(line, width, 0);
        if (has_sparse_source) {
            for (auto [entry, end] = sparse.entries_of(row); entry < end; ++entry) {
                const double factor = value(entry);
                for (Run run{{sparse.columns[entry], 0}, 1}; run.start[1] < width; run.start[1] += run.size) {
                    run.size = std::min(Run::longest, width - run.start[1]);
                    const Values weights = dense.load(run);
                    for (Dim i = 0; i < run.size; ++i) line[run.start[1] + i] += factor * weights[i];
                }
            }
            return;
        }
        for (Dim k = 0; k < depth; ++k) {
            const double factor = dense[{row, k}];
            for (auto [entry, end] = sparse.entries_of(k); entry < end; ++entry)
                line[sparse.columns[entry]] += factor * value(entry);
        }
    });
    compute_runs(execution, Epilogue(execution), [&](const Run& run) {
        Values values = sums.load(run);
        const Values addend = bias.load(run);
        for (Dim i = 0; i < run.size; ++i) values[i] += addend[i];
        return values;
    });
}

} // namespace plugdnn::reference
