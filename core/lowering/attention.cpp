#include "lowering/attention.hpp"

#include <plugdnn/sdk/lowering/attention.hpp>

namespace plugdnn::core {
namespace {

// Scores are made for as many queries at a time as fit this.
constexpr Dim most_score_bytes = Dim{128} << 20;

bool follows_keys(int id) {
    return is_one_of(primal_of(id), PLUGDNN_ARG_KEYS, PLUGDNN_ARG_VALUES, PLUGDNN_ARG_LENGTHS);
}

Value transposed(const Value& matrices) {
    return matrices.viewed_as(swap_axes(matrices.tensor, matrices.tensor.rank - 2, matrices.tensor.rank - 1));
}

class Writer {
public:
    Writer(Steps& steps, ProblemView problem, DataType type)
        : steps_(steps), problem_(problem), sizes_(problem) {
        const Tensor &queries = problem[PLUGDNN_ARG_QUERIES], &keys = problem[PLUGDNN_ARG_KEYS];
        for (int axis = 0; axis < sizes_.leading_rank; ++axis) {
            const Dim group = keys.dims[axis] ? queries.dims[axis] / keys.dims[axis] : 1;
            if (keys.dims[axis] != 1) axes_.push_back({axis, keys.dims[axis], group, false});
            if (group != 1) axes_.push_back({axis, group, 1, true});
        }
        rows_ = int(axes_.size());
        require_support(rank() <= DNNL_MAX_NDIMS && sizes_.keys + sizes_.queries < 1 << 23,
                        "it takes at most 10 axes of heads, and 2^23 keys and queries");
        queries_ = input(PLUGDNN_ARG_QUERIES, type);
        keys_ = input(PLUGDNN_ARG_KEYS, type);
        values_ = input(PLUGDNN_ARG_VALUES, type);
        const DataType mask_type = problem[PLUGDNN_ARG_MASK].type;
        mask_ = input(PLUGDNN_ARG_MASK, mask_type);
        if (is_integer(mask_type)) mask_.tensor.type = dnnl_s8;
        scale_ = steps_.constant(rank(), float(sizes_.default_scale()));
        if (problem.has(DNNL_ARG_SCALE)) scale_ = steps_.argument(DNNL_ARG_SCALE).viewed_as(scale_.tensor);
        std::vector<float> numbers(sizes_.keys);
        std::iota(numbers.begin(), numbers.end(), 0.F);
        key_numbers_ = steps_.constant(shape_of(matrix(1, sizes_.keys)), numbers);
        if (problem.has(PLUGDNN_ARG_LENGTHS)) apply_lengths();
    }

    void forward() {
        const Value dst = output(DNNL_ARG_DST), statistics = output(PLUGDNN_ARG_STATISTICS);
        for_each_chunk([&](Range chunk) {
            const Weights weights = weigh(chunk, false);
            const Value results = steps_.matmul(weights.values, values_);
            fill_empty_rows(results, weights, sizes_.zeroes_empty_rows ? 0 : NAN);
            steps_.copy(results, rows_of(dst, chunk));
            if (!statistics) return;
            // The largest weight is one over the sum of e^(score - largest).
            const Value top =
                steps_.reduce(dnnl_reduction_max, weights.values, shape_of(weights.largest.tensor));
            steps_.apply(top, dnnl_eltwise_log);
            steps_.apply(weights.largest, dnnl_binary_sub, top);
            fill_empty_rows(weights.largest, weights, -INFINITY);
            steps_.copy(weights.largest, rows_of(statistics, chunk));
        });
        finish_outputs();
    }

    void backward() {
        const Value diff_dst = input(DNNL_ARG_DIFF_DST, dnnl_f32),
                    diff_queries = output(PLUGDNN_ARG_DIFF_QUERIES);
        const Value diff_keys = output(PLUGDNN_ARG_DIFF_KEYS), diff_values = output(PLUGDNN_ARG_DIFF_VALUES);
        for_each_chunk([&](Range chunk) {
            const auto accumulate = [&](const Value& total, const Value& tile, const Value& factor) {
                const Value product = steps_.matmul(transposed(tile), rows_of(factor, chunk));
                const Value sum = steps_.reduce(dnnl_reduction_sum, product, shape_of(total.tensor));
                chunk.begin == 0 ? steps_.copy(sum, total) : steps_.apply(total, dnnl_binary_add, sum);
            };
            const Weights weights = weigh(chunk, true);
            fill_empty_rows(weights.values, weights, 0);
            accumulate(diff_values, weights.values, diff_dst);
            const Value gradients = steps_.matmul(rows_of(diff_dst, chunk), transposed(values_));
            steps_.softmax_gradient(weights.values, gradients);
            steps_.apply(gradients, dnnl_binary_mul, scale_);
            if (weights.slopes) steps_.apply(gradients, dnnl_binary_mul, weights.slopes);
            accumulate(diff_keys, gradients, queries_);
            const Value results = steps_.matmul(gradients, keys_);
            if (!sizes_.zeroes_empty_rows) fill_empty_rows(results, weights, NAN);
            steps_.copy(results, rows_of(diff_queries, chunk));
        });
        finish_outputs();
    }

private:
    // The steps' leading axes. One of the problem's becomes the heads of keys and the members of a group.
    struct Axis {
        int original;
        Dim size, step; // The step is in the heads of queries.
        bool is_group;
    };

    struct Weights {
        Value values, largest, has_keys;
        Value slopes; // Of the soft cap.
    };

    int rank() const { return rows_ + 2; }
    Value rows_of(const Value& value, Range chunk) const {
        return value.part(rows_, chunk.begin, chunk.size());
    }

    Tensor matrix(Dim rows, Dim columns) const {
        std::vector<Dim> shape(rows_, 1);
        shape.insert(shape.end(), {rows, columns});
        return row_major(shape, dnnl_f32);
    }

    // A strided argument on the steps' axes, along which keys and values are simply broadcast.
    Value with_groups(const Value& value, int id) const {
        const Tensor& tensor = value.tensor;
        std::vector<Dim> shape, strides;
        for (const Axis& axis : axes_) {
            const bool varies = tensor.dims[axis.original] != 1 && !(follows_keys(id) && axis.is_group);
            shape.push_back(varies ? axis.size : 1);
            strides.push_back(tensor.strides[axis.original] * (follows_keys(id) ? 1 : axis.step));
        }
        shape.insert(shape.end(), tensor.dims + sizes_.leading_rank, tensor.dims + tensor.rank);
        strides.insert(strides.end(), tensor.strides + sizes_.leading_rank, tensor.strides + tensor.rank);
        return value.viewed_as(with_strides(any_tensor(shape, tensor.type), strides));
    }

    Value input(int id, DataType type) {
        Value value = steps_.argument(id);
        if (!value) return value;
        const Tensor& tensor = value.tensor;
        const bool is_changed = problem_.has(PLUGDNN_ARG_LENGTHS) && follows_keys(id);
        if (is_changed || tensor.type != type || !is_strided(tensor) || problem_.has(scales_of(id)) ||
            problem_.has(zero_points_of(id))) {
            const Value dense = steps_.temporary(shape_of(tensor), type);
            steps_.copy(value, dense, id);
            value = dense;
        }
        return with_groups(value, id);
    }

    // Where the steps write an argument. Sums stay in f32 until they are complete.
    Value output(int id) {
        Value value = steps_.argument(id);
        if (!value) return value;
        if (!is_strided(value.tensor) || (problem_.is_backward() && value.tensor.type != dnnl_f32))
            value = staged_[id] = steps_.temporary(shape_of(value.tensor));
        return with_groups(value, id);
    }

    void finish_outputs() {
        for (const auto& [id, value] : staged_) steps_.copy(value, steps_.argument(id));
    }

    // Whatever lies beyond a length must not meet even a weight of zero.
    void apply_lengths() {
        lengths_ = input(PLUGDNN_ARG_LENGTHS, dnnl_f32);
        steps_.apply(lengths_, dnnl_eltwise_clip, 0, float(sizes_.keys));
        const Value counts = steps_.combine(dnnl_binary_lt, transposed(key_numbers_), lengths_, dnnl_s8);
        for (const Value& cache : {keys_, values_}) replace_unless(counts, cache, 0);
    }

    void replace_unless(const Value& condition, const Value& x, float other) {
        steps_.apply(x, dnnl_binary_select, steps_.constant(rank(), other), condition);
    }

    void fill_empty_rows(const Value& x, const Weights& weights, float value) {
        if (weights.has_keys) replace_unless(weights.has_keys, x, value);
    }

    void for_each_chunk(const std::function<void(Range)>& write) {
        const Dim size = std::max<Dim>(
            most_score_bytes / std::max<Dim>(bytes_of(dnnl_f32, sizes_.heads * sizes_.keys), 1), 1);
        for (Dim first = 0; first == 0 || first < sizes_.queries; first += size)
            steps_.with_scope([&] { write({first, std::min(first + size, sizes_.queries)}); });
    }

    // Each is false where a key is hidden.
    std::vector<Value> conditions(Range chunk) {
        std::vector<Value> all;
        const auto compare_with_diagonal = [&](dnnl_alg_kind_t comparison, Dim shift) {
            if (sizes_.is_bottom_right) shift += (lengths_ ? 0 : sizes_.keys) - sizes_.queries;
            std::vector<float> places(chunk.size());
            std::iota(places.begin(), places.end(), float(chunk.begin + shift));
            Value limits = steps_.constant(shape_of(matrix(chunk.size(), 1)), places);
            if (sizes_.is_bottom_right && lengths_)
                limits = steps_.combine(dnnl_binary_add, limits, lengths_);
            all.push_back(steps_.combine(comparison, key_numbers_, limits, dnnl_s8));
        };
        if (sizes_.is_causal || sizes_.window)
            compare_with_diagonal(dnnl_binary_lt, sizes_.is_causal ? 1 : sizes_.window);
        if (sizes_.window) compare_with_diagonal(dnnl_binary_gt, -sizes_.window);
        if (lengths_) all.push_back(steps_.combine(dnnl_binary_lt, key_numbers_, lengths_, dnnl_s8));
        if (const Value mask = rows_of(mask_, chunk))
            all.push_back(is_integer(mask.tensor.type) ? mask : differs_from_hidden(mask));
        return all;
    }

    Value differs_from_hidden(const Value& x) {
        return steps_.combine(dnnl_binary_ne, x, steps_.constant(rank(), -INFINITY), dnnl_s8);
    }

    Weights weigh(Range chunk, bool finds_slopes) {
        Weights weights;
        const std::vector<Value> shown = conditions(chunk);
        const Value scores = steps_.matmul(rows_of(queries_, chunk), transposed(keys_));
        steps_.apply(scores, dnnl_binary_mul, scale_);
        if (sizes_.soft_cap > 0) {
            steps_.apply(scores, dnnl_eltwise_linear, 1 / sizes_.soft_cap);
            steps_.apply(scores, dnnl_eltwise_tanh);
            if (finds_slopes) {
                weights.slopes = steps_.combine(dnnl_binary_mul, scores, scores);
                steps_.apply(weights.slopes, dnnl_eltwise_linear, -1, 1);
            }
            steps_.apply(scores, dnnl_eltwise_linear, sizes_.soft_cap);
        }
        if (mask_ && !is_integer(mask_.tensor.type))
            steps_.apply(scores, dnnl_binary_add, rows_of(mask_, chunk));
        for (const Value& condition : shown) replace_unless(condition, scores, -INFINITY);

        // An empty row's softmax is NaN, which is often all that is asked for.
        const bool minds_empty_rows =
            sizes_.zeroes_empty_rows || problem_.has(PLUGDNN_ARG_STATISTICS) || sizes_.keys == 0;
        if (minds_empty_rows) {
            Tensor column = scores.tensor;
            column.dims[rows_ + 1] = 1;
            weights.largest = steps_.reduce(dnnl_reduction_max, scores, shape_of(column));
            weights.has_keys = differs_from_hidden(weights.largest);
        }
        weights.values = steps_.softmax(scores, values_.tensor.type);
        return weights;
    }

    Steps& steps_;
    ProblemView problem_;
    Attention sizes_;
    std::vector<Axis> axes_;
    int rows_; // The axis of queries and of keys.
    Value queries_, keys_, values_, mask_, scale_, lengths_, key_numbers_;
    std::map<int, Value> staged_;
};

} // namespace

void write_attention(Steps& steps, ProblemView problem, DataType type) {
    Writer writer(steps, problem, type);
    problem.is_backward() ? writer.backward() : writer.forward();
}

} // namespace plugdnn::core
