#include "rnn/storage.hpp"

#include "support/loops.hpp"

namespace plugdnn::reference {
namespace {

// Calls `body(run, first)` for runs that cover a matrix. `first` is the run's place in row-major order.
template <class Body>
void for_each_run_of(const View& view, const Place& place, Dim rows, Dim columns, const Body& body) {
    if (!view) return;
    const int column_axis = view.tensor().rank - 1;
    for (Dim row = 0; row < rows; ++row) {
        for (Dim column = 0; column < columns; column += Run::longest) {
            Run run{place.origin, column_axis, std::min(Run::longest, columns - column)};
            run.start[place.row_axis] += row;
            run.start[column_axis] += column;
            body(run, row * columns + column);
        }
    }
}

// A kind of weights. Those without input channels are rows, and the projection has no gates.
struct WeightsKind {
    int id;
    std::vector<Variable> CellWeights::*matrices;
    int gate_axis;

    Dim gates(const Tensor& tensor) const {
        return tensor.rank == 0 ? 0 : gate_axis ? tensor.dims[gate_axis] : 1;
    }
    Dim rows(const Tensor& tensor) const { return gate_axis == 2 ? 1 : tensor.dims[2]; }

    Place place(Dim layer, Dim direction, Dim gate) const {
        Place place{{layer, direction}, 2};
        place.origin[gate_axis] += gate;
        return place;
    }
};

constexpr std::array weights_kinds{
    WeightsKind{DNNL_ARG_WEIGHTS_LAYER, &CellWeights::layer, 3},
    WeightsKind{DNNL_ARG_WEIGHTS_ITER, &CellWeights::iter, 3},
    WeightsKind{DNNL_ARG_BIAS, &CellWeights::bias, 2},
    WeightsKind{DNNL_ARG_WEIGHTS_PEEPHOLE, &CellWeights::peephole, 2},
    WeightsKind{DNNL_ARG_WEIGHTS_PROJECTION, &CellWeights::projection, 0},
};

} // namespace

Variable Storage::read(int id, const Place& place, Dim rows, Dim columns) const {
    const View view(execution_, id);
    Variable matrix(rows, columns);
    for_each_run_of(view, place, rows, columns,
                    [&](const Run& run, Dim first) { view.load(run, &matrix.values[first]); });
    if (quantization_.is_used() && is_one_of(id, DNNL_ARG_SRC_LAYER, DNNL_ARG_SRC_ITER)) {
        const bool is_stored = is_integer(view.tensor().type);
        for (double& value : matrix.values)
            value = is_stored ? quantization_.to_real(value) : quantization_.rounded(value);
    }
    return matrix;
}

void Storage::write(int id, const Place& place, Dim rows, Dim columns,
                    const std::vector<double>& values) const {
    const View view(execution_, id);
    const bool is_stored = is_integer(view.tensor().type);
    for_each_run_of(view, place, rows, columns, [&](const Run& run, Dim first) {
        Values part(run.size);
        for (Dim i = 0; i < run.size; ++i)
            part[i] = is_stored ? quantization_.to_stored(values[first + i]) : values[first + i];
        view.store(run, part.data());
    });
}

CellWeights Storage::read_weights(Dim layer, Dim direction) const {
    const ProblemView problem = execution_.problem();
    CellWeights weights;
    for (const WeightsKind& kind : weights_kinds) {
        const Tensor& tensor = problem[kind.id];
        for (Dim gate = 0; gate < kind.gates(tensor); ++gate) {
            const Place place = kind.place(layer, direction, gate);
            Variable matrix = read(kind.id, place, kind.rows(tensor), shape_of(tensor).back());
            if (is_integer(tensor.type)) {
                const bool projects = kind.id == DNNL_ARG_WEIGHTS_PROJECTION;
                const View scales = weight_scales(
                    projects ? problem->rnn_projection_scales : problem->rnn_weights_scales, tensor);
                for_each_run_of(View(execution_, kind.id), place, matrix.rows, matrix.columns,
                                [&](const Run& run, Dim first) {
                                    const Values scale = scales.load(run);
                                    for (Dim i = 0; i < run.size; ++i) matrix.values[first + i] /= scale[i];
                                });
            }
            (weights.*kind.matrices).push_back(std::move(matrix));
        }
    }
    return weights;
}

void Storage::write_weight_gradients(Dim layer, Dim direction, CellWeights& weights) const {
    const bool accumulates = !execution_.problem().has_flag(dnnl_rnn_flags_diff_weights_overwrite);
    for (const WeightsKind& kind : weights_kinds) {
        const int id = gradient_of(kind.id);
        for (Dim gate = 0; Variable & matrix : weights.*kind.matrices) {
            const Place place = kind.place(layer, direction, gate++);
            std::vector<double>& gradient = matrix.ensure_gradient();
            if (accumulates) add_to(gradient, read(id, place, matrix.rows, matrix.columns).values);
            write(id, place, matrix.rows, matrix.columns, gradient);
        }
    }
}

} // namespace plugdnn::reference
