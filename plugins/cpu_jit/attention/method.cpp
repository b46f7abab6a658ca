#include "attention/method.hpp"

#include "attention/sight.hpp"
#include "compose/scratch_limit.hpp"
#include "plan/cycles.hpp"
#include "plan/partition.hpp"

namespace plugdnn::jit::attention {
namespace {

using enum BlockProduct::Form;

constexpr Dim shortest_block = 64, longest_block = 512;

bool may_multiply_bf16(ProblemView problem) {
    if (is_one_of(problem->fpmath_mode, dnnl_fpmath_mode_bf16, dnnl_fpmath_mode_any)) return true;
    const auto fits = [&](int id) {
        return problem[id].type == dnnl_bf16 || bit_width(problem[id].type) <= 8;
    };
    return problem[PLUGDNN_ARG_QUERIES].type == dnnl_bf16 && fits(PLUGDNN_ARG_KEYS) &&
           fits(PLUGDNN_ARG_VALUES) && (!problem.is_backward() || fits(DNNL_ARG_DIFF_DST));
}

void choose_products(Method& method, ProblemView problem, const Machine& machine) {
    const Attention sizes(problem);
    const Dim rows = problem.is_backward() ? Tile::most_rows : sizes.group() * sizes.queries;
    const bool is_narrow = may_multiply_bf16(problem);
    constexpr Dim fewest_amx_rows = 8;
    method.on_amx = is_narrow && machine.amx && rows >= fewest_amx_rows && machine.claim_amx();
    const DataType type = is_narrow && (method.on_amx || machine.bf16_dots) ? dnnl_bf16 : dnnl_f32;
    const auto is_transposed = [&](int id) { return Matrices(problem, id).column_stride > 1; };
    // In place, each score costs a sum across lanes, and narrow values are widened instead of paired.
    method.packs_keys = method.on_amx || is_transposed(PLUGDNN_ARG_KEYS) || rows > 8;
    method.packs_values =
        method.on_amx || is_transposed(PLUGDNN_ARG_VALUES) || rows > (type == dnnl_f32 ? 12 : 8);
    const bool keys_fit = !BlockReader::converts(problem, PLUGDNN_ARG_KEYS, type);
    method.query_type = method.packs_keys || keys_fit ? type : dnnl_f32;
    method.weight_type = method.packs_values ? type : dnnl_f32;
}

// A product fetches at a fixed distance from what it reads. So the keys and the values must lie alike, and
// without gaps if it reads a copy.
bool can_fetch_ahead(ProblemView problem, bool copies) {
    const Matrices keys(problem, PLUGDNN_ARG_KEYS), values(problem, PLUGDNN_ARG_VALUES);
    if (copies) return keys.row_stride == keys.columns && values.row_stride == values.columns;
    return bytes_of(keys.type, keys.row_stride) == bytes_of(values.type, values.row_stride);
}

void choose_blocks(Method& method, ProblemView problem, const Machine& machine) {
    const Attention sizes(problem);
    const Dim key_bytes =
        bytes_of(method.query_type, sizes.depth) + bytes_of(method.weight_type, sizes.value_size);
    // A copy that one tile alone reads should stay in the first cache, and any other in the second.
    const bool has_one_tile = !problem.is_backward() && sizes.group() * sizes.queries <= Tile::most_rows;
    const bool copies =
        method.packs_keys || method.packs_values || problem.has_feature(features::quantization);
    const Dim room =
        has_one_tile && copies ? machine.caches.l1 : machine.caches.l2 / (problem.is_backward() ? 8 : 2);
    method.block = std::clamp(room / key_bytes / shortest_block * shortest_block, shortest_block,
                              longest_block / (problem.is_backward() ? 2 : 1));
    method.fetches_ahead = has_one_tile && !method.on_amx && can_fetch_ahead(problem, copies);
    // Low tiles waste less on a causal mask's diagonal, and tall ones read a wide block less often.
    constexpr Dim wide_key = 2048;
    const bool is_tall = problem.is_backward() || has_one_tile || key_bytes >= wide_key;
    method.tile_rows = method.on_amx ? amx_tile_rows : is_tall ? Tile::most_rows : Tile::most_rows / 2;
}

// The cycles of a task.
class TaskPrice {
public:
    TaskPrice(const Method& method, ProblemView problem, const Machine& machine)
        : method_(method),
          sizes_(problem),
          lanes_(machine.lanes),
          scores_(machine, method.product(problem, PLUGDNN_ARG_KEYS, scores, 0)),
          mix_(machine, method.product(problem, PLUGDNN_ARG_VALUES, mix, 0)),
          row_copy_(transposition_cycles(machine, double(sizes_.depth + sizes_.value_size)) / 2) {
        const auto bytes =
            double(byte_span(problem[PLUGDNN_ARG_KEYS]) + byte_span(problem[PLUGDNN_ARG_VALUES]));
        const auto key_bytes =
            double(bytes_of(problem[PLUGDNN_ARG_KEYS].type, sizes_.depth + sizes_.value_size));
        reading_ = key_bytes /
                   bandwidth(machine, machine.speeds.reading, bytes / machine.cores, bytes, machine.cores);
    }

    double operator()(Dim queries, double keys, Dim key_parts) const {
        constexpr double start = 400, each_row = 10, exponential = 5, merging = 4;
        const auto rows = double(queries * sizes_.group());
        const double tiles = std::ceil(rows / double(method_.tile_rows)), height = rows / tiles;
        const double share = std::max(keys / double(key_parts), 1.0);
        const double blocks = std::ceil(share / double(method_.block)), block = share / blocks;
        const double tile = scores_.cycles(height, block) + mix_.cycles(height, block) +
                            height * (each_row + exponential * block / lanes_);
        const double copies = (int(method_.packs_keys) + int(method_.packs_values)) * row_copy_ / 2;
        return start + blocks * tiles * tile + share * (reading_ + copies) +
               rows * row_copy_ * (key_parts > 1 ? merging * double(key_parts) : 1);
    }

private:
    const Method& method_;
    Attention sizes_;
    int lanes_;
    BlockProduct scores_, mix_;
    double row_copy_, reading_;
};

void choose_tasks(Method& method, ProblemView problem, const Machine& machine, Dim scratch_left) {
    const Attention sizes(problem);
    const TaskPrice price(method, problem, machine);
    const double usual_keys = sizes.mean_visible_keys();
    const double serial = double(sizes.key_heads) * price(sizes.queries, usual_keys, 1);
    method.workers = workers_worth(machine, serial, Sharing::nothing);

    constexpr Dim most_rows = 1024; // Beyond them, packing a block costs nothing to speak of.
    const Dim row_bytes = bytes_of(dnnl_f32, sizes.depth + sizes.value_size);
    constexpr Dim for_blocks_of_keys = 7 << 18;
    const Dim room = scratch_left / method.workers - for_blocks_of_keys;
    const Dim rows = std::clamp(room / row_bytes, method.tile_rows, most_rows);
    const Dim unit = std::max<Dim>(method.tile_rows / 3 / sizes.group(), 1);
    const Grid<3> whole{{GridAxis{sizes.key_heads, 1, sizes.key_heads},
                         GridAxis{Dim(usual_keys), shortest_block},
                         GridAxis{sizes.queries, unit, ceil_div(sizes.queries * sizes.group(), rows)}}};
    double least = HUGE_VAL;
    const Dim pieces_each = std::max<Dim>(pieces_for_balance(serial, method.workers) / method.workers, 2);
    search_grids(whole, method.workers, pieces_each, [&](const Grid<3>& grid) {
        const Dim key_parts = grid[1].parts, queries = grid[2].longest();
        // Each part of the keys keeps its sums until all are done.
        if (key_parts > 1 && grid.pieces() * queries * sizes.group() > method.workers * rows) return HUGE_VAL;
        const Dim tasks = sizes.key_heads * key_parts * ceil_div(sizes.queries, queries);
        const auto most_keys = double(sizes.visible_keys(sizes.queries - 1 - queries / 2, sizes.keys).size());
        const double usual = price(queries, usual_keys, key_parts);
        const double cycles = parallel_cycles(tasks, usual, method.workers) +
                              std::max(price(queries, most_keys, key_parts) - usual, 0.0);
        if (cycles < least) {
            least = cycles;
            method.task_queries = queries;
            method.key_parts = key_parts;
        }
        return cycles;
    });
    method.seconds = machine.seconds(least);
}

} // namespace

Method::Method(const Planner& planner, ProblemView problem, const Machine& machine) {
    choose_products(*this, problem, machine);
    choose_blocks(*this, problem, machine);
    choose_tasks(*this, problem, machine,
                 Dim(scratch_limit(planner.problem(), machine.cores)) - Dim(planner.plan().scratch_size));
}

BlockProduct::Shape Method::product(ProblemView problem, int id, BlockProduct::Form form,
                                    Dim a_stride) const {
    const DataType type = type_of(form);
    const BlockReader reader(problem, id, type);
    return {.form = form,
            .a_type = type,
            .block_type = reader.type(),
            .is_transposed = reader.is_transposed(),
            .packs = id == PLUGDNN_ARG_KEYS ? packs_keys : packs_values,
            .on_amx = on_amx,
            .a_stride = a_stride,
            .size = shape_of(problem[id]).back(),
            .most_keys = block,
            .fetching_rows = fetches_ahead ? Attention(problem).group() * Attention(problem).queries : 0};
}

} // namespace plugdnn::jit::attention
