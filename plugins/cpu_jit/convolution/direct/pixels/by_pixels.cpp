#include "convolution/direct/pixels/by_pixels.hpp"

#include <cstring>

#include "convolution/direct/holdings.hpp"
#include "plan/caches.hpp"

namespace plugdnn::jit {
namespace {

// A few channels with all their taps stay in the first-level cache, where all channels of one tap would not.
Dim planes_of_member(const PixelBlocking& blocking) {
    constexpr Dim largest = 32, smallest = 8;
    for (Dim block = largest; block >= smallest && blocking.stencil.taps() > 1; --block)
        if (blocking.source_planes() % block == 0) return block;
    return blocking.source_planes();
}

template <size_t size>
void spread(const std::byte* from, std::byte* to, Dim step, Dim count) {
    for (Dim i = 0; i < count; ++i) std::memcpy(to + i * step, from + i * size, size);
}

class ByPixels : public Kernel {
public:
    ByPixels(const Planner& planner, ProblemView problem, const Workload& workload,
             const PixelBlocking& blocking, Epilogue epilogue);

    void prepare() override;
    void execute(const Execution& execution) const override;

private:
    struct Job {
        const Execution& execution;
        int worker;
        Dim image, group, depth;
        Range channels, lines, columns;
        Phase phase;
        bool has_source; // whether the worker's last piece has left the copies that this one needs
    };

    void run_phase(const Job& job) const;
    void list_taps(const Job& job, BrgemmArguments& call) const;
    Dim source_offset(const Job& job, Dim depth, Dim height, Dim width) const;
    Lookahead next_weights(const Job& job, const BrgemmArguments& call) const;
    Lookahead next_source(const Job& job, const std::byte* own) const;
    void multiply(BrgemmArguments& call, const BrgemmSupplies& supplies) const;
    void multiply_with_leftover(const Job& job, BrgemmArguments call, const BrgemmSupplies& supplies) const;
    void scatter(const Job& job, Dim line, const std::byte* results, std::byte* target) const;

    const Machine machine_;
    const DataType source_type_, target_type_;
    const PixelBlocking blocking_;
    const Stencil& stencil_ = blocking_.stencil;
    const Epilogue epilogue_;
    const bool finish_by_pixel_;
    const int rank_;
    const Dim phases_, member_planes_, plane_width_;
    const Dim blocks_ = blocking_.grid[PixelBlocking::block_axis].parts;

    // In bytes. Plain data has its channels where dense pixels would have their images.
    const PerPixelAxis<Dim> source_strides_, target_strides_;
    std::array<Dim, 6> weights_strides_{};
    Dim channel_stride_, line_stride_; // of B

    const Holdings sources_;
    ScratchSlot batch_, planes_, results_, leftover_;
    PlaneCopier copier_;
    Brgemm product_;
    Dim tile_rows_ = 0;
    std::unique_ptr<Brgemm> dots_;
};

ByPixels::ByPixels(const Planner& planner, ProblemView problem, const Workload& workload,
                   const PixelBlocking& blocking, Epilogue epilogue)
    : machine_(workload.machine),
      source_type_(workload.source_type),
      target_type_(workload.target_type),
      blocking_(blocking),
      epilogue_(std::move(epilogue)),
      finish_by_pixel_(workload.finish_by_pixel),
      rank_(problem[stencil_.target].rank),
      phases_(stencil_.phases()),
      member_planes_(planes_of_member(blocking)),
      plane_width_(ceil_div(stencil_.target_size(pixel::width), stencil_.phases_along(pixel::width))),
      source_strides_(source_strides(stencil_, bytes_of(source_type_))),
      target_strides_(target_strides(stencil_, bytes_of(target_type_))),
      sources_(planner, blocks_ > 1 ? blocking.workers : 0) {
    const Tensor weights = stencil_weights(Convolution(problem), problem[stencil_.weights]);
    for (size_t axis = 0; axis < weights_strides_.size(); ++axis)
        weights_strides_[axis] = bytes_of(weights.type, weights.strides[axis]);

    const Phase largest = stencil_.largest_phase();
    const PlaneLayout& planes = blocking.planes;
    const bool in_place = blocking.in_place;
    channel_stride_ = in_place ? source_strides_[pixel::image] : planes.channel_stride;
    line_stride_ =
        in_place ? largest[pixel::height].stride * source_strides_[pixel::height] : planes.row_stride;

    const Dim members = stencil_.taps() * (blocking.source_planes() / member_planes_);
    batch_ = book_apart(planner, members * sizeof(BatchOffsets), blocking.workers);
    if (!in_place) planes_ = book_apart(planner, planes.bytes, blocking.workers);
    if (blocking.leftover > 0)
        leftover_ = book_apart(planner, bytes_of(dnnl_f32, blocking.leftover * stencil_.source_channels),
                               blocking.workers);
    if (phases_ > 1) {
        const Dim results = blocking.piece_channels() * blocking.piece_columns();
        results_ = book_apart(planner, bytes_of(target_type_, results), blocking.workers);
    }
}

void ByPixels::prepare() {
    BrgemmTile tile = blocking_.tile(blocking_.panel_width);
    tile.d_type = target_type_;
    if (weights_strides_[2] != bytes_of(tile.a_type)) tile.a_step = BrgemmTile::run_time;
    tile.batched = true;
    tile.b_padded = !blocking_.in_place;
    if (blocking_.fetches_weights || blocking_.fetches_source) tile.fetch = Fetch::lookahead;
    tile.epilogue = epilogue_.steps();
    product_ = Brgemm(machine_, tile, blocking_.columns - blocking_.leftover);
    tile_rows_ = tile.rows > 0 ? tile.rows : most_tile_rows(machine_, tile);
    const Dim channels = stencil_.target_channels, block = blocking_.channel_block;
    for (const Dim part :
         {channels / blocking_.grid[PixelBlocking::channel_axis].parts, blocking_.piece_channels()})
        for (const Dim rows : {std::min(part, block), part % block}) product_.prepare(rows);
    if (blocking_.sweeps_rows(machine_)) product_.prepare_for_any_rows();
    if (!blocking_.in_place) copier_ = {machine_, source_type_, stencil_, blocking_.planes, blocking_.paired};
    if (blocking_.leftover == 0) return;
    const BrgemmTile dots{.d_type = target_type_,
                          .b_layout = BLayout::transposed,
                          .columns = int(blocking_.leftover),
                          .epilogue = tile.epilogue};
    dots_ = std::make_unique<Brgemm>(machine_, dots, blocking_.leftover);
    dots_->prepare_for_any_rows();
}

void ByPixels::execute(const Execution& execution) const {
    sources_.clear(execution);
    const Dim pieces = blocking_.grid.pieces(),
              depths = ceil_div(stencil_.target_size(pixel::depth), stencil_.phases_along(pixel::depth));
    parallel_for(execution, blocking_.workers, pieces, [&](Dim piece, int worker) {
        const auto [part, planes, lines, panels, blocks] = blocking_.grid.box(piece);
        const Range block = block_of(part.size(), blocking_.channel_block, blocks.begin);
        if (block.size() <= 0) return;
        const Dim source = piece % (pieces / blocking_.grid[PixelBlocking::channel_axis].parts) / blocks_;
        const bool has_source = sources_.renew(execution, worker, source);
        const Dim width = blocking_.panel_width, plane = planes.begin / depths;
        const Range channels{part.begin + block.begin, part.begin + block.end};
        const Range columns{panels.begin * width,
                            panels.end == blocking_.panels() ? blocking_.columns : panels.end * width};
        for (Dim phase = 0; phase < phases_; ++phase)
            run_phase({execution, worker, plane / stencil_.groups, plane % stencil_.groups,
                       planes.begin % depths, channels, lines, columns, stencil_.phase(phase), has_source});
    });
}

// Where a tap finds the job's first pixel, from the start of B.
Dim ByPixels::source_offset(const Job& job, Dim depth, Dim height, Dim width) const {
    if (blocking_.in_place) {
        return job.phase[pixel::depth].input_position(job.depth, depth) * source_strides_[pixel::depth] +
               job.phase[pixel::height].input_position(job.lines.begin, height) *
                   source_strides_[pixel::height] +
               job.phase[pixel::width].input_position(job.columns.begin, width) *
                   source_strides_[pixel::width];
    }
    return blocking_.planes.tap_offset(depth, height, width);
}

void ByPixels::list_taps(const Job& job, BrgemmArguments& call) const {
    const auto& [image, depth, height, width] = job.phase;
    auto* const batch = job.execution.scratch<BatchOffsets>(batch_, job.worker);
    const Range depths = real_taps(depth, job.depth);
    Dim taps = 0;
    for (Dim z = depths.begin; z < depths.end; ++z) {
        for (Dim y = 0; y < height.kernel; ++y) {
            for (Dim x = 0; x < width.kernel; ++x) {
                batch[taps++] = {depth.kernel_position(z) * weights_strides_[3] +
                                     height.kernel_position(y) * weights_strides_[4] +
                                     width.kernel_position(x) * weights_strides_[5],
                                 source_offset(job, z, y, x)};
            }
        }
    }
    call.batch = batch;
    call.batch_size = taps * (blocking_.source_planes() / member_planes_);
    call.depth = member_planes_ * blocking_.paired;
    for (Dim member = taps; member < call.batch_size; ++member)
        batch[member] = {batch[member - taps].a + call.depth * weights_strides_[2],
                         batch[member - taps].b + member_planes_ * channel_stride_};
}

void ByPixels::run_phase(const Job& job) const {
    const Execution& execution = job.execution;
    const auto& [image, depth, height, width] = job.phase;
    if (job.depth >= depth.out) return;
    const Dim plane = job.image * stencil_.groups + job.group;
    const std::byte* source =
        execution.data(stencil_.source) + plane * stencil_.source_channels * source_strides_[pixel::image];
    if (!blocking_.in_place) {
        std::byte* planes = execution.scratch(planes_, job.worker);
        const Dim row = blocking_.flat ? job.columns.begin / plane_width_ : job.lines.begin;
        if (!job.has_source)
            copier_(source, job.phase, {0, job.depth, row, blocking_.flat ? 0 : job.columns.begin}, planes);
        source = planes + (blocking_.flat ? bytes_of(dnnl_f32, job.columns.begin - row * plane_width_) : 0);
    }
    std::byte* target =
        execution.data(stencil_.target) +
        (plane * stencil_.target_channels + job.channels.begin) * target_strides_[pixel::image] +
        depth.target_position(job.depth) * target_strides_[pixel::depth];
    std::byte* results = execution.scratch(results_, job.worker);

    BrgemmArguments call{
        .a = execution.data(stencil_.weights) + job.group * weights_strides_[0] +
             job.channels.begin * weights_strides_[1],
        .rows = job.channels.size(),
        .a_row_stride = weights_strides_[1],
        .a_step = weights_strides_[2],
        .b_stride = channel_stride_,
        .b_panel_stride = bytes_of(dnnl_f32, blocking_.panel_width),
        .d_stride = phases_ > 1 ? bytes_of(target_type_, job.columns.size()) : target_strides_[pixel::image],
        .row = job.channels.begin};
    list_taps(job, call);
    Lookahead lookahead = blocking_.fetches_weights  ? next_weights(job, call)
                          : blocking_.fetches_source ? next_source(job, source + call.batch->b)
                                                     : Lookahead{};
    call.lookahead = &lookahead;
    const auto locate = [&](Dim line) {
        return epilogue_.locate(execution, index_of(rank_, job.group * stencil_.target_channels,
                                                    {job.image, job.depth, line, 0}));
    };
    EpilogueOperands operands = locate(job.lines.begin);
    const BrgemmSupplies supplies{.operands = &operands, .b_copy = unused, .b_quantization = unused};
    for (Dim line = job.lines.begin; line < std::min(job.lines.end, height.out); ++line) {
        if (finish_by_pixel_ && line > job.lines.begin) operands = locate(line);
        call.columns = job.columns.size();
        call.column = job.columns.begin;
        call.b = source + (line - job.lines.begin) * line_stride_;
        call.d = phases_ > 1 ? results
                             : target + line * target_strides_[pixel::height] +
                                   job.columns.begin * target_strides_[pixel::width];
        const bool has_leftover = blocking_.leftover > 0 && job.columns.end == blocking_.columns;
        has_leftover ? multiply_with_leftover(job, call, supplies) : multiply(call, supplies);
        if (phases_ > 1) scatter(job, line, results, target);
    }
}

// A single panel streams through the weights. Several need all of the piece's at once, and fetch the next's.
Lookahead ByPixels::next_weights(const Job& job, const BrgemmArguments& call) const {
    const Dim panels = job.lines.size() * std::max<Dim>(job.columns.size() / blocking_.panel_width, 1);
    const Dim pace = ceil_div(bytes_of(dnnl_f32, Lookahead::steps * tile_rows_), panels);
    return {static_cast<const std::byte*>(call.a) +
                (panels == 1 ? 2 * tile_rows_ : call.rows) * call.a_row_stride,
            std::min<Dim>(pace, Lookahead::fastest)};
}

Lookahead ByPixels::next_source(const Job& job, const std::byte* own) const {
    const Dim run = bytes_of(dnnl_f32, job.columns.size()),
              passes = ceil_div(job.channels.size(), tile_rows_) * stencil_.taps();
    const Dim pace = ceil_div(bytes_of(dnnl_f32, Lookahead::steps * blocking_.panel_width), passes);
    return {own + run, std::min<Dim>(pace, Lookahead::fastest), intptr_t(own + 2 * run),
            channel_stride_ - run, channel_stride_};
}

void ByPixels::multiply(BrgemmArguments& call, const BrgemmSupplies& supplies) const {
    if (!blocking_.sweeps_rows(machine_)) return product_.consume(call, supplies);
    const Dim parts = ceil_div(call.rows, tile_rows_);
    for (Dim part = 0; part < parts; ++part) {
        const Range rows = even_share(call.rows, parts, part);
        BrgemmArguments some = call;
        some.a = static_cast<const std::byte*>(call.a) + rows.begin * call.a_row_stride;
        some.d = static_cast<std::byte*>(call.d) + rows.begin * call.d_stride;
        some.row += rows.begin;
        some.rows = rows.size();
        product_.consume(some, supplies);
    }
}

void ByPixels::multiply_with_leftover(const Job& job, BrgemmArguments call,
                                      const BrgemmSupplies& supplies) const {
    const Dim depth = call.batch_size * call.depth, leftover = blocking_.leftover;
    call.columns -= leftover;
    product_(call, supplies); // first, so that the leftover pixels are in cache
    auto* const pixels = job.execution.scratch<float>(leftover_, job.worker);
    for (Dim channel = 0; channel < depth && !job.has_source; ++channel) {
        const auto* row = reinterpret_cast<const float*>(static_cast<const std::byte*>(call.b) +
                                                         call.batch->b + channel * channel_stride_);
        for (Dim column = 0; column < leftover; ++column)
            pixels[column * depth + channel] = row[call.columns + column];
    }
    call.b = pixels;
    call.d = static_cast<std::byte*>(call.d) + bytes_of(target_type_, call.columns);
    call.column += call.columns;
    call.columns = leftover;
    call.depth = depth;
    call.b_stride = bytes_of(dnnl_f32, depth);
    dots_->consume(call, supplies);
}

// Takes a line's results to the phase's own positions. Every phase computes as many as the largest has.
void ByPixels::scatter(const Job& job, Dim line, const std::byte* results, std::byte* target) const {
    const auto& [image, depth, height, width] = job.phase;
    const Dim size = target_strides_[pixel::width];
    const auto spread_row = size == 4 ? spread<4> : size == 2 ? spread<2> : spread<1>;
    for (Dim column = job.columns.begin; column < job.columns.end;) {
        const Dim row = line + column / plane_width_, first = column % plane_width_;
        if (row >= height.out) break;
        const Dim count = std::min(width.out - first, job.columns.end - column);
        const std::byte* from = results + (column - job.columns.begin) * size;
        std::byte* to = target + height.target_position(row) * target_strides_[pixel::height] +
                        width.target_position(first) * size;
        for (Dim channel = 0; channel < job.channels.size(); ++channel) {
            spread_row(from + channel * job.columns.size() * size,
                       to + channel * target_strides_[pixel::image], width.target_step * size, count);
        }
        column += plane_width_ - first;
    }
}

} // namespace

Outcome by_pixels(const Planner& planner, ProblemView problem, const Workload& workload,
                  const PixelBlocking& blocking, Epilogue epilogue) {
    return std::make_unique<ByPixels>(planner, problem, workload, blocking, std::move(epilogue));
}

} // namespace plugdnn::jit
