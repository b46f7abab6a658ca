// Which walks and tiles a convolution by channels can take.

#include "brgemm/arithmetic.hpp"
#include "convolution/direct/channels/by_channels.hpp"

namespace plugdnn::jit {
namespace {

constexpr Dim vectors_worth_converting = 6; // of products that each element of the source takes part in
constexpr Dim rows_worth_widening_weights = 24;
constexpr Dim pixels_that_hide_fetching = 16;

// Whether a copy of the source at twice the size is read often enough, and keeps scratch memory within
// bounds.
bool is_worth_converting(const Workload& workload) {
    const Stencil& stencil = workload.stencil;
    const Dim source_bytes = bytes_of(workload.source_type, stencil.source_elements());
    const double uses = double(stencil.target_channels * stencil.taps()) * double(stencil.target_pixels()) /
                        double(stencil.source_pixels() * stencil.phases());
    return uses >= vectors_worth_converting * workload.machine.lanes &&
           (source_bytes <= bytes_of(workload.target_type, stencil.target_elements()) ||
            2 * source_bytes <= worker_scratch_limit * workload.machine.cores);
}

// They pay for few pixels, where they spare the packing, and for too few target channels to fill a vector.
bool suits_dots(const Workload& workload, const BrgemmTile& tile) {
    const Stencil& stencil = workload.stencil;
    const bool is_narrow = stencil.target_channels < workload.machine.lanes;
    const bool has_types = tile.a_type == tile.b_type ? is_ordinary_float(tile.a_type)
                                                      : tile.a_type == dnnl_u8 && workload.machine.vnni;
    return (is_narrow ? has_types && !workload.given_panel_width
                      : workload.depth_contiguous && tile.a_type == dnnl_f32 && tile.b_type == dnnl_f32) &&
           !workload.has_zero_points() && !workload.source_block && !workload.target_block &&
           stencil.source_channels >= workload.machine.lanes;
}

// Whether a plane's pixels are evenly spaced in the target, and in all that the epilogue reads.
bool has_even_planes(const Workload& workload) {
    const Stencil& stencil = workload.stencil;
    const Dim line = stencil.window[pixel::height].stride * stencil.target_size(pixel::width);
    return workload.even_from <= pixel::height &&
           (!stencil.backward || stencil.target_size(pixel::height) == 1 ||
            line % stencil.window[pixel::width].stride == 0);
}

// The limits keep the kernel's code, and the number of its variants, small.
bool suits_lines(const Workload& workload, const BrgemmTile& tile) {
    constexpr Dim most_taps = 11, longest_reach = 24, longest_stride = 4, longest_line = 4096;
    const auto is_modest = [](const WindowAxis& axis) {
        return axis.kernel <= most_taps && std::max(axis.reach(), std::abs(axis.padding)) <= longest_reach &&
               axis.stride <= longest_stride;
    };
    const Stencil& stencil = workload.stencil;
    const Arithmetic arithmetic = arithmetic_of(workload.machine, tile);
    const bool multiplies_words =
        tile.a_type == dnnl_f32 || arithmetic == Arithmetic::bf16_pairs ||
        (arithmetic == Arithmetic::byte_quads && !workload.channel_zero_points && !tile.has_a_sums);
    return multiplies_words && stencil.taps_along(pixel::width) > stencil.phases_along(pixel::width) &&
           std::ranges::all_of(stencil.window, is_modest) &&
           stencil.target_size(pixel::width) <= longest_line && has_even_planes(workload);
}

// The limits keep the offsets within a padded copy small.
bool suits_flat(const Workload& workload) {
    constexpr Dim longest_stride = 64, longest_reach = 4096;
    const auto is_modest = [](const WindowAxis& axis) {
        return axis.stride <= longest_stride && axis.reach() <= longest_reach;
    };
    return workload.may_multiply_padding && !workload.channel_zero_points && !workload.weights_zero_points &&
           !workload.given_depth_block && has_even_planes(workload) &&
           std::ranges::all_of(workload.stencil.window, is_modest);
}

// In a network, weights of this size have left a core's caches since they were last used.
bool has_far_weights(const Workload& workload) {
    const Stencil& stencil = workload.stencil;
    const Dim weights = stencil.groups * stencil.target_channels * stencil.source_channels * stencil.taps();
    return stencil.target_pixels() >= pixels_that_hide_fetching &&
           bytes_of(workload.weights_type, weights) >= workload.machine.caches.l2 / 8;
}

// Fills in what follows from the walk, the blocks and the types.
ChannelBlocking completed(const Workload& workload, ChannelBlocking blocking) {
    BrgemmTile& tile = blocking.tile;
    tile.d_block = blocking.has_plain_target() ? 0 : blocking.target_block;
    Stencil& stencil = blocking.stencil;
    stencil.join_pointwise_axes(workload.even_from);
    if (const Dim channels = stencil.source_channels;
        stencil.groups == 1 && channels < workload.machine.lanes && channels % tile.group() != 0 &&
        stencil.taps() > 1 && !tile.has_a_sums && blocking.walk != WalkKind::flat) {
        stencil.source_channels = round_up(channels, tile.group());
        WindowAxis& width = stencil.window[pixel::width];
        const bool corrects = tile.a_zero_point || (is_byte(tile.a_type) && tile.a_type == tile.b_type);
        if (blocking.walk == WalkKind::lines && workload.may_multiply_padding && !corrects &&
            !stencil.backward && width.step == 1 && width.in >= tile.group()) {
            blocking.folded_window = width.kernel * channels;
            stencil.source_channels = tile.group();
            width = {width.in * channels,     width.out,    ceil_div(blocking.folded_window, tile.group()),
                     width.stride * channels, tile.group(), width.padding * channels};
        }
    }
    tile.depth_remainder = int(stencil.source_channels % tile.group());
    blocking.packs = (workload.strided_weights && !blocking.takes_dots()) || blocking.folded_window;
    // On AMX other taps and panels read the same rows, and looking ahead only slows it.
    tile.fetch = tile.amx()                                                                ? Fetch::stream
                 : blocking.packs || (has_far_weights(workload) && !blocking.takes_dots()) ? Fetch::lookahead
                                                                                           : Fetch::nothing;
    if (tile.amx() || !wants_widened_a(workload.machine, tile)) return blocking;
    // Without dot products of bytes, the source is widened once, and the weights by the first tile of a call.
    tile.a_widened = tile.depth_remainder == 0 && !tile.has_a_sums && is_worth_converting(workload);
    if (stencil.largest_phase()[pixel::width].out >= rows_worth_widening_weights)
        tile.form = BrgemmForm::copying_b;
    return blocking;
}

} // namespace

BrgemmTile channel_tile(const Workload& workload) {
    const DataType source = workload.source_type, weights = workload.weights_type;
    const bool multiplies_as_is =
        is_integer(source) ||
        (source == dnnl_bf16 && weights == dnnl_bf16 && (workload.machine.bf16_dots || workload.machine.amx));
    const DataType a_type = multiplies_as_is || !is_worth_converting(workload) ? source : dnnl_f32;
    return {.a_type = a_type,
            .b_type = weights,
            .d_type = workload.target_type,
            .b_layout = best_b_layout(a_type, weights),
            .batched = true,
            .b_padded = true,
            .a_zero_point = workload.source_zero_point,
            .b_zero_points = workload.weights_zero_points,
            .has_a_sums = bool(workload.weights_zero_points)};
}

ChannelBlocking block_by_channels(const Workload& workload) {
    BrgemmTile tile = channel_tile(workload);
    std::optional<ChannelBlocking> best;
    const auto consider = [&](const BrgemmTile& with, WalkKind walk) {
        const int source_block = walk == WalkKind::flat ? 0 : workload.source_block;
        const ChannelBlocking way =
            completed(workload, {workload.stencil, with, source_block, workload.target_block, walk});
        if (const auto better = best_blocking(workload, way, best ? best->cycles : HUGE_VAL)) best = better;
    };
    consider(tile, WalkKind::regions);
    if (suits_dots(workload, tile)) {
        BrgemmTile dots = tile;
        dots.b_layout = BLayout::transposed;
        dots.b_padded = false;
        consider(dots, WalkKind::regions);
    }
    if (suits_lines(workload, tile)) consider(tile, WalkKind::lines);
    if (suits_amx(workload.machine, tile)) {
        tile.form = BrgemmForm::amx;
        consider(tile, WalkKind::regions);
        if (suits_flat(workload)) consider(tile, WalkKind::flat);
    }
    return best.value();
}

std::optional<ChannelBlocking> block_plain_by_channels(const Workload& workload, double cycles) {
    const BrgemmTile tile = channel_tile(workload);
    if (workload.source_type != dnnl_f32 || !suits_lines(workload, tile)) return std::nullopt;
    const int target_block = workload.stencil.phases() == 1 ? 1 : workload.target_block;
    return best_blocking(
        workload, completed(workload, {workload.stencil, tile, 1, target_block, WalkKind::lines}), cycles);
}

} // namespace plugdnn::jit
