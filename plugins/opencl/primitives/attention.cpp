// Attention's forward pass, in the flash kernel. What this declines runs as the core's products and softmax.
#include <bit>
#include <plugdnn/sdk/lowering/attention.hpp>

#include "primitives/primitives.hpp"
#include "schedule/space.hpp"
#include "schedule/task_writer.hpp"

namespace plugdnn::opencl {
namespace {

constexpr Dim smallest_head = 64, largest_head = 256;
// The kernel counts rows and keys in an int.
constexpr Dim most_positions = 1 << 28;
// Keys are split until each compute unit has this many work-groups, or a part would have too few.
constexpr Dim groups_per_unit = 2, fewest_keys = 256;

// See kernels/flash.cl.
struct Tiling {
    int lanes, row_workers, key_workers, row_vectors = 1, key_blocks = 1;

    int workers() const { return row_workers * key_workers; }
    int rows() const { return row_workers * row_vectors * lanes; }
    int keys() const { return key_workers * key_blocks * 4; }
    bool fits(const Limits& limits, Dim head) const {
        const Dim floats = (head + keys() + key_workers) * rows() + keys() * (head + lanes);
        return workers() <= limits.workers && bytes_of(dnnl_f32, floats) <= limits.local_memory;
    }
};

// From the largest. General programs are slow to build, so they choose among fewer.
std::vector<Tiling> tilings_for(const Schedule& schedule, Dim rows) {
    if (const int lanes = schedule.limits().vector_lanes; schedule.style() == Style::vector)
        return {{lanes, 1, 1, rows <= lanes ? 1 : lanes == 16 ? 4 : 2, 8}, {lanes, 1, 1, 1, 2}};
    std::vector<Tiling> tilings{{4, 4, 8}, {4, 4, 4}, {4, 2, 2}, {4, 1, 1}};
    if (!schedule.is_specialized()) return tilings;
    for (const Tiling& larger : {Tiling{4, 4, 16}, Tiling{4, 8, 8}, Tiling{4, 16, 8}})
        if (larger.row_workers == 4 || rows > larger.rows() / 2) tilings.insert(tilings.begin(), larger);
    return tilings;
}

class AttentionWriter {
public:
    explicit AttentionWriter(Schedule& schedule)
        : schedule_(schedule), problem_(schedule.problem()), sizes_(problem_), rows_{query} {
        shape_ = {sizes_.queries, sizes_.keys, sizes_.depth, sizes_.value_size};
        for (int axis = 0; axis < sizes_.leading_rank; ++axis) {
            const Dim key_heads = problem_[PLUGDNN_ARG_KEYS].dims[axis];
            heads_.push_back(int(shape_.size()));
            rows_.push_back(int(shape_.size()) + 1);
            shape_.insert(shape_.end(), {key_heads, problem_[PLUGDNN_ARG_QUERIES].dims[axis] / key_heads});
        }
    }

    void write() const {
        const Dim rows = sizes_.queries * sizes_.group();
        const auto head =
            Dim(std::bit_ceil(uint64_t(std::max({sizes_.depth, sizes_.value_size, smallest_head}))));
        if (head > largest_head || std::max(rows, sizes_.keys) > most_positions)
            throw Error(dnnl_unimplemented,
                        "it takes heads of 256 elements, and 2^28 queries or keys, at most");
        const std::vector<Tiling> tilings = tilings_for(schedule_, rows);
        const auto tiling = std::ranges::find_if(
            tilings, [&](const Tiling& one) { return one.fits(schedule_.limits(), head); });
        if (tiling == tilings.end())
            throw Error(dnnl_unimplemented, "the device has too little local memory");

        AttentionTask task = numbers();
        task.grid = grid_of(sizes_.key_heads, rows, 1, tiling->rows(), 1);
        const Dim wanted_parts = groups_per_unit * schedule_.limits().compute_units / group_count(task.grid);
        task.keys = divided(sizes_.keys, std::min(wanted_parts, sizes_.keys / fewest_keys), tiling->keys());
        const bool has_whole_vectors =
            sizes_.depth % tiling->lanes == 0 && sizes_.value_size % tiling->lanes == 0;
        TaskWriter writer(schedule_, spec_of(*tiling, head), has_whole_vectors ? lanes_whole : lanes_ragged);
        write_inputs(writer, task.form);
        part_count(task.keys) > 1 ? launch_in_parts(writer, task) : launch_whole(writer, task);
    }

private:
    // The axes of `shape_`. For each leading axis, the heads of keys and the members of a group follow.
    enum { query, key, depth, value_column, first_head };

    static ProgramSpec spec_of(const Tiling& tiling, Dim head) {
        ProgramSpec spec{"flash", tiling.lanes, tiling.workers()};
        spec.define("ROW_WORKERS", tiling.row_workers);
        spec.define("KEY_WORKERS", tiling.key_workers);
        spec.define("ROW_VECTORS", tiling.row_vectors);
        spec.define("KEY_BLOCKS", tiling.key_blocks);
        spec.define("HEAD", int(head));
        return spec;
    }

    float of_empty_rows() const { return sizes_.zeroes_empty_rows ? 0 : NAN; }

    AttentionTask numbers() const {
        const auto reach = int((sizes_.window ? sizes_.window : sizes_.queries + sizes_.keys) - 1);
        return {.form = {.has_cap = sizes_.soft_cap > 0},
                .queries = int(sizes_.queries),
                .group = int(sizes_.group()),
                .depth = int(sizes_.depth),
                .value_size = int(sizes_.value_size),
                .is_bottom_right = sizes_.is_bottom_right,
                .reach_back = reach,
                .reach_ahead = sizes_.is_causal ? 0 : reach,
                .soft_cap = sizes_.soft_cap};
    }

    // A view whose matrices lie along `line` and `column`, folded for the kernel.
    View fold(const View& view, int line, int column, const Axes& rows, const Axes& columns) const {
        std::vector<Walk> walks(shape_.size());
        walks[line] = {sizes_.leading_rank, shape_[line]};
        walks[column] = {sizes_.leading_rank + 1, shape_[column]};
        for (int axis = 0; axis < sizes_.leading_rank; ++axis) {
            const int own = heads_[axis];
            walks[own] = {axis, shape_[own], line == query ? shape_[own + 1] : 1};
            if (line == query) walks[own + 1] = {axis, shape_[own + 1]};
        }
        const std::optional<View> walked = view.walked(walks);
        if (!walked) throw Error(dnnl_unimplemented, "a group of heads straddles the blocks of a layout");
        return Space{shape_, heads_, rows, {}, columns}.fold(*walked);
    }

    Expression of_keys(int argument, int column) const {
        return with_views(real_value(schedule_, argument, shape_of(problem_[argument])),
                          [&](const View& view) { return fold(view, key, column, {key}, {column}); });
    }
    View of_queries(int argument, int column) const {
        return fold(schedule_.view(argument), query, column, rows_, {column});
    }
    View statistics() const { return fold(schedule_.view(PLUGDNN_ARG_STATISTICS), query, key, rows_, {}); }
    static View with_rows_as_columns(const View& view) {
        return view.arranged({batch_axis, new_axis, depth_axis, row_axis});
    }

    void write_inputs(TaskWriter& writer, AttentionForm& form) const {
        const Expression scale =
            schedule_.operand(DNNL_ARG_SCALE, Sizes(4, 1), float(sizes_.default_scale()));
        form.query = writer.code(of_queries(PLUGDNN_ARG_QUERIES, depth) * scale);
        form.key = writer.code(of_keys(PLUGDNN_ARG_KEYS, depth));
        form.value = writer.code(of_keys(PLUGDNN_ARG_VALUES, value_column));
        if (const View lengths = schedule_.view(PLUGDNN_ARG_LENGTHS))
            form.length = writer.code(fold(lengths.as_type(dnnl_f32), key, depth, {}, {}));
        if (const View given = schedule_.view(PLUGDNN_ARG_MASK)) {
            const View mask = fold(given, query, key, {key}, rows_);
            form.mask = writer.code(is_integer(mask.type) ? Expression(op_unless, -INFINITY, mask) : mask);
        }
    }

    void launch_whole(TaskWriter& writer, AttentionTask task) const {
        task.of_empty_rows = of_empty_rows();
        task.form.finish = writer.code({{of_queries(DNNL_ARG_DST, value_column), Expression::result()}});
        if (problem_.has(PLUGDNN_ARG_STATISTICS)) {
            const View kept = with_rows_as_columns(statistics());
            task.form.largest = writer.code({{kept, Expression::result()}});
            task.form.total = writer.code({{kept, kept + log(Expression::result())}});
        }
        writer.launch(task, group_count(task.grid));
    }

    // The result is the average of the parts' results, each weighted by its sum of exponentials.
    void launch_in_parts(TaskWriter& writer, AttentionTask task) const {
        const Expression result = Expression::result();
        const Sizes shape{task.grid.batches, task.grid.rows, part_count(task.keys), sizes_.value_size};
        const auto temporary = [&](Dim parts) { return schedule_.temporary({shape[0], shape[1], parts, 1}); };
        const View partial = schedule_.temporary(shape), peaks = temporary(shape[2]),
                   totals = temporary(shape[2]);
        task.form.finish = writer.code({{partial, result}});
        task.form.largest = writer.code({{with_rows_as_columns(peaks), result}});
        task.form.total = writer.code({{with_rows_as_columns(totals), result}});
        writer.launch(task, group_count(task.grid) * shape[2]);

        const View largest = temporary(1), total = temporary(1);
        const Expression weight = only_if(totals, totals * exp(peaks - largest));
        Stores of_total{{total, result}};
        if (problem_.has(PLUGDNN_ARG_STATISTICS)) of_total.push_back({statistics(), largest + log(result)});
        reduce(schedule_, op_max, peaks.shape(), peaks, {{largest, result}});
        reduce(schedule_, op_add, peaks.shape(), weight, of_total);
        reduce(schedule_, op_add, shape, partial * weight,
               {{of_queries(DNNL_ARG_DST, value_column), where(total, result / total, of_empty_rows())}});
    }

    Schedule& schedule_;
    ProblemView problem_;
    Attention sizes_;
    Sizes shape_;
    Axes heads_, rows_;
};

} // namespace

void schedule_attention(Schedule& schedule) {
    const ProblemView problem = schedule.problem();
    if (problem.is_backward()) throw Error(dnnl_unimplemented, "it has only the forward pass");
    if (problem.has_feature(plugdnn_feature_empty_tensors))
        throw Error(dnnl_unimplemented, "a tensor is empty");
    AttentionWriter(schedule).write();
}

} // namespace plugdnn::opencl
