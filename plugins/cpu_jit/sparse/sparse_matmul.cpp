// A product with a matrix in CSR or COO: its rows times strips of the dense matrix. The vectors' lanes run
// along the result's rows, or along its columns if the weights are sparse and have been transposed.
#include "compose/restaging.hpp"
#include "epilogue/epilogue.hpp"
#include "plan/cycles.hpp"
#include "sparse/primitives.hpp"
#include "sparse/row_kernel.hpp"
#include "sparse/sparse_weights.hpp"

namespace plugdnn::jit {
namespace {

class SparseProduct final : public Kernel {
public:
    SparseProduct(const Planner& planner, const Machine& machine) : machine_(machine) {
        const ProblemView problem = planner.problem();
        if (is_sparse(problem[DNNL_ARG_WEIGHTS])) std::swap(sparse_, dense_);
        const bool scatters = Scattering::suits(problem);
        if (sparse_ == DNNL_ARG_WEIGHTS && !scatters) {
            transposition_.emplace(planner, machine);
            std::swap(row_axis_, lane_axis_);
        }
        planner.choose_layout(dense_, along_lanes(problem[dense_]));
        planner.choose_default_layouts();
        if (scatters) scattering_.emplace(planner, machine);
        rows_ = problem[DNNL_ARG_DST].dims[row_axis_];
        columns_ = problem[DNNL_ARG_DST].dims[lane_axis_];
        entries_ = scattering_ ? scattering_->sums.dims[0] : nonzeros_of(problem[sparse_]);
        row_starts_ = planner.book_scratch(SparseRows::scratch_bytes(problem[sparse_]));
    }

    // Returns the cycles, or nothing if the epilogue does not fit.
    std::optional<double> plan(const Planner& planner, Restaging& restaging) {
        choose_strips(scattering_ ? scattering_->sums : planner.problem()[dense_], restaging);
        for (const auto& [id, access, tensor] : planner.problem().arguments()) {
            const bool meets_result =
                id == DNNL_ARG_DST || id == DNNL_ARG_BIAS || id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
            if (meets_result && !has_adjacent_lanes(*tensor)) restaging.require(id, along_lanes(*tensor));
        }
        const ProblemView problem = restaging.problem();
        auto epilogue = Epilogue::of(problem, {axes(row_axis_), axes(lane_axis_)});
        if (!epilogue) return std::nullopt;
        epilogue_ = std::move(*epilogue);

        const Tensor &dense = scattering_ ? scattering_->sums : problem[dense_],
                     &result = problem[DNNL_ARG_DST];
        tile_ = {scattering_ ? dnnl_f32 : problem[sparse_].type, dense.type, result.type, int(width_),
                 epilogue_.steps()};
        dense_stride_ = bytes_of(dense.type, dense.strides[row_axis_]);
        strip_stride_ = bytes_of(dense.type, axis_offset(dense, lane_axis_, width_));
        result_stride_ = bytes_of(result.type, result.strides[row_axis_]);
        return share_out(dense.dims[row_axis_]) + (transposition_ ? transposition_->cycles : 0) +
               (scattering_ ? scattering_->cycles : 0);
    }

    void prepare() override {
        const auto code = [&](Dim columns) {
            SparseTile tile = tile_;
            tile.columns = int(columns);
            return Code<SparseArguments>(columns <= 8 ? machine_.narrowed() : machine_, tile,
                                         generate_sparse_rows);
        };
        whole_ = code(width_);
        if (columns_ % width_ != 0) last_ = code(columns_ % width_);
    }

    void execute(const Execution& execution) const override {
        const SparseRows checked(execution, sparse_, execution.scratch<int32_t>(row_starts_));
        Entries matrix{checked.values, checked.columns, checked.starts};
        if (transposition_) matrix = (*transposition_)(execution, matrix);
        if (scattering_) matrix = (*scattering_)(execution, matrix);
        const EpilogueOperands operands = epilogue_.locate(execution);
        const std::byte* const dense =
            scattering_ ? execution.scratch(scattering_->sums_slot) : execution.data(dense_);
        std::byte* const result = execution.data(DNNL_ARG_DST);
        parallel_for(execution, workers_, strip_parts_ * row_parts_, [&](Dim piece, int) {
            const Range rows = matrix.balanced_rows(rows_, row_parts_, piece % row_parts_);
            for (auto [strip, end] = even_share(ceil_div(columns_, width_), strip_parts_, piece / row_parts_);
                 strip < end; ++strip) {
                const Dim column = strip * width_;
                (column + width_ <= columns_ ? whole_ : last_)(
                    {matrix.values, matrix.indices, matrix.starts, dense + strip * strip_stride_,
                     result + bytes_of(tile_.result_type, column), dense_stride_, result_stride_, rows.begin,
                     rows.end, column, &operands});
            }
        });
    }

private:
    Tensor along_lanes(const Tensor& tensor) const { return with_order(tensor, {row_axis_, lane_axis_}); }
    bool has_adjacent_lanes(const Tensor& tensor) const {
        return is_strided(tensor) && (tensor.dims[lane_axis_] == 1 || tensor.strides[lane_axis_] == 1);
    }

    // A dense matrix whose rows are read many times is copied into strips that stay in cache. One that is
    // hardly read is not worth a copy even if it lies the wrong way, and is then taken column by column.
    void choose_strips(const Tensor& dense, Restaging& restaging) {
        constexpr Dim reads_that_repay_a_copy = 16;
        const Dim depth = dense.dims[row_axis_], widest = Dim{8} * machine_.lanes;
        const bool is_reused = entries_ >= reads_that_repay_a_copy * depth;
        const bool overflows_cache = bytes_of(dense.type, depth * widest) > machine_.caches.l2 / 2;
        width_ = std::min(columns_, is_reused && overflows_cache ? widest / 2 : widest);
        if (has_adjacent_lanes(dense) && (!is_reused || width_ == columns_)) {
            // Long runs come fastest from far away.
            if (entries_ < depth) width_ = std::min(columns_, Dim{machine_.registers() / 2} * machine_.lanes);
            return;
        }
        if (is_strided(dense) && 2 * entries_ < depth) {
            width_ = 1;
        } else if (width_ == columns_) {
            restaging.require(dense_, along_lanes(dense));
        } else {
            restaging.require(
                dense_, with_order(dense, {lane_axis_, row_axis_}, std::array{Block{lane_axis_, width_}}));
        }
    }

    // Returns the cycles of each worker.
    double share_out(Dim depth) {
        constexpr double cycles_of_row = 20;
        const Dim strips = ceil_div(columns_, width_),
                  line = round_up(bytes_of(tile_.dense_type, width_), cache_line);
        const auto strip_bytes = double(bytes_of(tile_.dense_type, depth * width_));
        const double of_entry =
            1 + double(line) / bandwidth(machine_, machine_.speeds.reading, strip_bytes, strip_bytes, 1);
        const double of_row = cycles_of_row + double(ceil_div(width_, machine_.lanes) * epilogue_.cost());
        const double cycles = double(strips) * (double(entries_) * of_entry + double(rows_) * of_row);
        workers_ = workers_worth(machine_, cycles, Sharing::input);
        const Dim pieces = pieces_for_balance(cycles, workers_);
        // Workers keep to strips of their own, unless there are too few to share evenly or one is much
        // narrower.
        const bool shares_strips =
            strips < 4 * workers_ && (strips % workers_ != 0 || columns_ % width_ != 0);
        strip_parts_ = shares_strips && pieces <= rows_ && pieces == workers_ ? 1 : std::min(strips, pieces);
        row_parts_ = std::min(ceil_div(pieces, strip_parts_), rows_);
        return cycles / workers_;
    }

    Machine machine_;
    int sparse_ = DNNL_ARG_SRC, dense_ = DNNL_ARG_WEIGHTS;
    int row_axis_ = 0, lane_axis_ = 1; // of the result and of the dense matrix
    Dim rows_, columns_, entries_;
    ScratchSlot row_starts_;
    std::optional<Transposition> transposition_;
    std::optional<Scattering> scattering_;

    Dim width_ = 0, strip_parts_ = 1, row_parts_ = 1;
    int workers_ = 1;
    Dim dense_stride_ = 0, strip_stride_ = 0, result_stride_ = 0;
    Epilogue epilogue_;
    SparseTile tile_{};
    Code<SparseArguments> whole_, last_;
};

} // namespace

Outcome plan_sparse_matmul(const Planner& planner, const Machine& machine) {
    if (!planner.problem().has_feature(plugdnn_feature_sparse)) return planner.decline("it needs CSR or COO");
    auto kernel = std::make_unique<SparseProduct>(planner, machine);
    Restaging restaging(planner, machine);
    const std::optional<double> cycles = kernel->plan(planner, restaging);
    if (!cycles) return planner.decline(Epilogue::unsupported);
    planner.estimate_seconds(machine.seconds(*cycles) + restaging.seconds());
    return restaging.around(std::move(kernel));
}

} // namespace plugdnn::jit
