#include "attention/method.hpp"

#include "attention/product.hpp"
#include "attention/sight.hpp"
#include "plan/caches.hpp"

namespace plugdnn::jit::attention {
namespace {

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
    const Dim vectors = ceil_div(bytes_of(type, sizes.depth), machine.bytes());
    method.packs_keys =
        method.on_amx || is_transposed(PLUGDNN_ARG_KEYS) || rows > std::min<Dim>(2 * vectors, 8);
    method.packs_values =
        method.on_amx || is_transposed(PLUGDNN_ARG_VALUES) || rows > (type == dnnl_f32 ? 12 : 4);
    const bool keys_fit = !BlockReader::converts(problem, PLUGDNN_ARG_KEYS, type);
    method.query_type = method.packs_keys || keys_fit ? type : dnnl_f32;
    method.weight_type = method.packs_values ? type : dnnl_f32;
}

void choose_blocks(Method& method, ProblemView problem, const Machine& machine) {
    const Attention sizes(problem);
    const Dim key_bytes =
        bytes_of(method.query_type, sizes.depth) + bytes_of(method.weight_type, sizes.value_size);
    constexpr Dim step = 64, longest = 512;
    // A copy that one tile alone reads should stay in the first cache, and any other in the second.
    const bool has_one_tile = !problem.is_backward() && sizes.group() * sizes.queries <= Tile::most_rows;
    const bool copies =
        method.packs_keys || method.packs_values || problem.has_feature(features::quantization);
    const Dim room =
        has_one_tile && copies ? machine.caches.l1 : machine.caches.l2 / (problem.is_backward() ? 8 : 2);
    method.block =
        std::clamp(room / key_bytes / step * step, step, problem.is_backward() ? longest / 2 : longest);
    // Low tiles waste less on a causal mask's diagonal.
    method.tile_rows = method.on_amx                           ? amx_tile_rows
                       : problem.is_backward() || has_one_tile ? Tile::most_rows
                                                               : Tile::most_rows / 2;
}

void choose_tasks(Method& method, ProblemView problem, const Machine& machine) {
    const Attention sizes(problem);
    const double per_flop = 1. / (machine.lanes * (method.on_amx                   ? 24
                                                   : method.query_type == dnnl_f32 ? 4
                                                                                   : 8));
    const double seen = std::max(
        sizes.flops() / double(2 * sizes.heads * sizes.queries * (sizes.depth + sizes.value_size)), 1.);
    const double per_key = double(sizes.depth + sizes.value_size) / 5;
    const double per_score = 2 * double(sizes.depth + sizes.value_size) * per_flop + 5. / machine.lanes;
    const auto cycles = [&](Dim queries, Dim key_parts) {
        const auto rows = double(queries * sizes.group());
        return 300 + seen / double(key_parts) * (per_key + rows * per_score) +
               rows * per_key * (key_parts > 1 ? 4 : 1);
    };
    const Dim row_bytes = 4 * (sizes.depth + sizes.value_size);
    const Dim most_queries =
        std::max<Dim>(std::min<Dim>(worker_scratch_limit / 2 / row_bytes, 1024) / sizes.group(), 1);
    method.workers =
        workers_for(machine.seconds(double(sizes.key_heads) * cycles(sizes.queries, 1)), machine.cores);
    method.seconds = HUGE_VAL;
    const Dim fewest = ceil_div(sizes.queries, most_queries);
    for (Dim parts = fewest; parts <= std::min(sizes.queries, fewest + 4 * method.workers); ++parts) {
        for (Dim key_parts = 1; key_parts <= (parts == 1 ? method.workers : 1); ++key_parts) {
            const Dim queries = ceil_div(sizes.queries, parts);
            const Dim tasks = sizes.key_heads * ceil_div(sizes.queries, queries) * key_parts;
            if (key_parts > 1 && tasks > 4 * method.workers) break;
            const double seconds =
                machine.seconds(double(ceil_div(tasks, method.workers)) * cycles(queries, key_parts));
            if (seconds >= method.seconds) continue;
            method.seconds = seconds;
            method.task_queries = queries;
            method.key_parts = key_parts;
        }
    }
}

} // namespace

Method::Method(ProblemView problem, const Machine& machine) {
    choose_products(*this, problem, machine);
    choose_blocks(*this, problem, machine);
    choose_tasks(*this, problem, machine);
}

} // namespace plugdnn::jit::attention
