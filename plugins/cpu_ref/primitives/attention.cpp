// Attention, one query at a time. The backward pass needs nothing of the forward pass's results.
#include <numeric>
#include <plugdnn/sdk/functions.hpp>
#include <plugdnn/sdk/lowering/attention.hpp>
#include <vector>

#include "primitives/primitives.hpp"
#include "support/loops.hpp"

namespace plugdnn::reference {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void add_multiple(Vector& sum, double factor, const Vector& terms) {
    for (size_t place = 0; place < sum.size(); ++place) sum[place] += factor * terms[place];
}

// A key that a query sees.
struct Weight {
    Dim key;
    double value; // The score, and then its softmax.
    double slope; // Of the score, by the product of the query and the key.
};

class Heads {
public:
    explicit Heads(const Execution& execution)
        : execution_(execution),
          sizes_(execution.problem()),
          rows_(sizes_.leading_rank),
          queries_(execution, PLUGDNN_ARG_QUERIES),
          keys_(execution, PLUGDNN_ARG_KEYS),
          values_(execution, PLUGDNN_ARG_VALUES),
          mask_(execution, PLUGDNN_ARG_MASK),
          lengths_(View(execution, PLUGDNN_ARG_LENGTHS).or_else(double(sizes_.keys))),
          scale_(View(execution, DNNL_ARG_SCALE).or_else(sizes_.default_scale())[{}]) {}

    void forward() const {
        const View dst(execution_, DNNL_ARG_DST), statistics(execution_, PLUGDNN_ARG_STATISTICS);
        constexpr Dim queries_per_task = 64;
        Index size = unit_size();
        size[rows_] = queries_per_task;
        for_each_task(queries_.shape(), size, [&](const Box& box) {
            const Cache cache = load_cache(key_head_of(box.start));
            for_each_index(box, [&](const Index& query) {
                std::vector<Weight> weights = scores(query, cache);
                statistics.set(query, normalize(weights));
                Vector result(sizes_.value_size, is_undefined(weights) ? NAN : 0);
                for (const Weight& weight : weights)
                    add_multiple(result, weight.value, cache.values[weight.key]);
                store_row(dst, query, result);
            });
        });
    }

    void backward() const {
        const View diff_dst(execution_, DNNL_ARG_DIFF_DST),
            diff_queries(execution_, PLUGDNN_ARG_DIFF_QUERIES);
        for_each_task(keys_.values.shape(), whole_heads(), [&](const Box& head) {
            const Cache cache = load_cache(head.start);
            std::vector diff_keys(sizes_.keys, Vector(sizes_.depth));
            std::vector diff_values(sizes_.keys, Vector(sizes_.value_size));
            for_each_index(queries_of(head.start), [&](const Index& index) {
                const Vector query = load_row(queries_, index, sizes_.depth);
                const Vector gradient = load_row(diff_dst, index, sizes_.value_size);
                std::vector<Weight> weights = scores(index, cache);
                normalize(weights);
                double mean = 0;
                for (const Weight& weight : weights)
                    mean += weight.value * dot(gradient, cache.values[weight.key]);
                Vector diff_query(sizes_.depth, is_undefined(weights) ? NAN : 0);
                for (const auto& [key, weight, slope] : weights) {
                    const double diff_product = slope * weight * (dot(gradient, cache.values[key]) - mean);
                    add_multiple(diff_query, diff_product, cache.keys[key]);
                    add_multiple(diff_keys[key], diff_product, query);
                    add_multiple(diff_values[key], weight, gradient);
                }
                store_row(diff_queries, index, diff_query);
            });
            store_rows(View(execution_, PLUGDNN_ARG_DIFF_KEYS), head.start, diff_keys);
            store_rows(View(execution_, PLUGDNN_ARG_DIFF_VALUES), head.start, diff_values);
        });
    }

private:
    // The keys and values of one head, up to its length.
    struct Cache {
        std::vector<Vector> keys, values;
    };

    Cache load_cache(Index head) const {
        Cache cache;
        const Dim length = sizes_.length(Dim(lengths_[head]));
        for (head[rows_] = 0; head[rows_] < length; ++head[rows_]) {
            cache.keys.push_back(load_row(keys_, head, sizes_.depth));
            cache.values.push_back(load_row(values_, head, sizes_.value_size));
        }
        return cache;
    }

    std::vector<Weight> scores(Index index, const Cache& cache) const {
        const Vector query = load_row(queries_, index, sizes_.depth);
        const Range visible = sizes_.visible_keys(index[rows_], std::ssize(cache.keys));
        const bool is_boolean = is_integer(mask_.tensor().type);
        std::vector<Weight> weights;
        for (Dim key = visible.begin; key < visible.end; ++key) {
            index[rows_ + 1] = key;
            const double mask = mask_[index];
            if (is_boolean ? mask == 0 : mask == -HUGE_VAL) continue;
            double score = scale_ * dot(query, cache.keys[key]), slope = scale_;
            if (sizes_.soft_cap > 0) {
                const double share = std::tanh(score / sizes_.soft_cap);
                score = sizes_.soft_cap * share;
                slope *= 1 - share * share;
            }
            if (score != -HUGE_VAL) weights.push_back({key, is_boolean ? score : score + mask, slope});
        }
        return weights;
    }

    // Turns scores into their softmax, and returns the logarithm of the sum of their exponentials.
    static double normalize(std::vector<Weight>& weights) {
        double largest = -HUGE_VAL, total = 0;
        for (const Weight& weight : weights) largest = maximum(largest, weight.value);
        for (Weight& weight : weights) total += weight.value = std::exp(weight.value - largest);
        for (Weight& weight : weights) weight.value /= total;
        return largest + std::log(total);
    }

    bool is_undefined(const std::vector<Weight>& weights) const {
        return weights.empty() && !sizes_.zeroes_empty_rows;
    }

    Dim group_along(int axis) const { return queries_.shape()[axis] / keys_.values.shape()[axis]; }

    Index key_head_of(const Index& query) const {
        Index head{};
        for (int axis = 0; axis < rows_; ++axis) head[axis] = query[axis] / group_along(axis);
        return head;
    }

    Box queries_of(const Index& key_head) const {
        Box box{rows_ + 1, {}, {}};
        for (int axis = 0; axis < rows_; ++axis) {
            box.size[axis] = group_along(axis);
            box.start[axis] = key_head[axis] * box.size[axis];
        }
        box.size[rows_] = sizes_.queries;
        return box;
    }

    Index whole_heads() const {
        Index size = unit_size();
        size[rows_] = sizes_.keys;
        return size;
    }

    // Over boxes of rows. Tasks allocate, and no exception may leave a parallel loop.
    void for_each_task(Shape shape, const Index& size, const auto& task) const {
        std::atomic<bool> starved = false;
        for_each_box(execution_, shape.first(rows_ + 1), size, [&](const Box& box) {
            try {
                task(box);
            } catch (const std::bad_alloc&) {
                starved = true;
            }
        });
        if (starved) throw std::bad_alloc();
    }

    static void for_each_index(const Box& box, const auto& visit) {
        for (Dim position = 0; position < box.count(); ++position) {
            Index index = unravel(position, box.shape());
            for (int axis = 0; axis < box.rank; ++axis) index[axis] += box.start[axis];
            visit(index);
        }
    }

    void for_each_run_of_row(Index index, Dim size, const auto& visit) const {
        for (Dim& column = index[rows_ + 1] = 0; column < size; column += Run::longest)
            visit(Run{index, rows_ + 1, std::min(Run::longest, size - column)}, column);
    }

    Vector load_row(const auto& source, const Index& index, Dim size) const {
        Vector row(size);
        for_each_run_of_row(index, size, [&](const Run& run, Dim first) { source.load(run, &row[first]); });
        return row;
    }

    void store_row(const View& view, const Index& index, const Vector& row) const {
        for_each_run_of_row(index, std::ssize(row),
                            [&](const Run& run, Dim first) { view.store(run, &row[first]); });
    }

    void store_rows(const View& view, Index index, const std::vector<Vector>& rows) const {
        for (index[rows_] = 0; index[rows_] < std::ssize(rows); ++index[rows_])
            store_row(view, index, rows[index[rows_]]);
    }

    const Execution& execution_;
    Attention sizes_;
    int rows_; // The axis of queries and of keys.
    View queries_;
    Operand keys_, values_;
    View mask_, lengths_;
    double scale_;
};

} // namespace

void compute_attention(const Execution& execution) {
    const Heads heads(execution);
    execution.problem().is_backward() ? heads.backward() : heads.forward();
}

} // namespace plugdnn::reference
