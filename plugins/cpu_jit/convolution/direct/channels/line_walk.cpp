// The walk on line_kernel.hpp, for boxes of whole lines. It reads a plain source in place, and reaches a
// plain target by transposing the box's sums.

#include "convolution/direct/channels/line_kernel.hpp"
#include "convolution/direct/channels/walk.hpp"

namespace plugdnn::jit {
namespace {

class LineWalk : public ChannelWalk {
public:
    explicit LineWalk(const ChannelLayout& layout) : layout_(layout) {}

    void prepare() override;
    void run(ChannelJob& job) const override;

private:
    // Code for whole panels, and for a narrower last one.
    template <class Arguments>
    using Widths = std::array<Code<Arguments>, 2>;

    struct Segment {
        Dim first_pixel;
        LineSegment shape;
        Widths<LineArguments> partial, finishing;
    };

    // Lines that have the same taps.
    struct Band {
        Region region;
        std::array<std::vector<BatchOffsets>, 2> members; // of a block of depth, and of the last
    };

    Dim lines_of_call() const;
    std::vector<Band> list_bands(const Phase& phase) const;
    Segment prepare_segment(const PhaseAxis& width, Range pixels) const;
    void run_plane(const ChannelJob& job, const Region& band, const PerPixelAxis<Dim>& corner,
                   LineArguments& call) const;
    void finish_plain(const ChannelJob& job) const;

    const ChannelLayout& layout_;
    const ChannelBlocking& blocking_ = layout_.blocking;
    const Stencil& stencil_ = blocking_.stencil;
    const int word_ = blocking_.folded_window ? blocking_.tile.group() : 1;
    const bool fetches_ = blocking_.tile.looks_ahead();
    const Dim lines_of_call_ = lines_of_call();
    std::vector<std::vector<Segment>> segments_; // for each phase of the width
    std::vector<std::vector<Band>> bands_;       // for each phase
    Widths<PlainFinishArguments> plain_finish_;
    std::vector<Dim> fetch_list_;
};

// A call goes down a column of segments, which no prefetcher follows. So pixels that come from afar are taken
// a line at a time.
Dim LineWalk::lines_of_call() const {
    const Dim bytes = bytes_of(blocking_.tile.a_type, stencil_.source_elements()) +
                      bytes_of(blocking_.tile.d_type, stencil_.target_elements());
    const bool is_near = residence_of(layout_.machine, bytes, blocking_.workers) == Residence::own_caches;
    return is_near || blocking_.has_plain_source() ? stencil_.target_size(pixel::height) : 1;
}

void LineWalk::prepare() {
    const Machine& machine = layout_.machine;
    const int longest = blocking_.most_rows(machine);
    for (Dim phase = 0; phase < stencil_.phases_along(pixel::width); ++phase) {
        const PhaseAxis width = stencil_.phase(phase)[pixel::width];
        std::vector<Segment>& segments = segments_.emplace_back();
        for (Dim count = ceil_div(width.out, longest), each = 0; each < count; ++each) {
            const Range pixels = even_share(width.out, count, each);
            const bool repeats = each > 0 && segments.back().shape == LineSegment::of(width, pixels, word_);
            segments.push_back(repeats ? segments.back() : prepare_segment(width, pixels));
            segments.back().first_pixel = pixels.begin;
        }
    }
    for (Dim phase = 0; phase < stencil_.phases(); ++phase)
        bands_.push_back(list_bands(stencil_.phase(phase)));
    if (fetches_) {
        fetch_list_ = layout_.weights.lines_of_block();
        fetch_list_.resize(fetch_list_.size() + blocking_.depth_block);
    }
    if (!blocking_.has_plain_target()) return;
    const std::array<int, 2> channels{machine.lanes, int(stencil_.target_channels % machine.lanes)};
    for (const int last : {0, 1})
        if (channels[last] > 0 && channels[last] <= stencil_.target_channels)
            plain_finish_[last] = {
                machine, PlainFinishTile{blocking_.tile.d_type, channels[last], layout_.epilogue.steps()},
                generate_plain_finish};
}

std::vector<LineWalk::Band> LineWalk::list_bands(const Phase& phase) const {
    std::vector<Band> bands;
    const PixelBox whole{Range{}, {0, phase[pixel::depth].out}, {0, phase[pixel::height].out}};
    for_each_band(phase, whole, [&](const Region& region) {
        Band& band = bands.emplace_back(Band{region});
        band.region[pixel::width].taps = {0, 1};
        for (const int last : {0, 1}) {
            const Range channels = block_of(stencil_.source_channels, blocking_.depth_block,
                                            last * (blocking_.depth_blocks() - 1));
            std::vector<BatchOffsets>& members = band.members[last];
            members.resize(blocking_.most_members());
            members.resize(layout_.list_taps(phase, band.region, channels.size(), members.data()));
        }
    });
    return bands;
}

LineWalk::Segment LineWalk::prepare_segment(const PhaseAxis& width, Range pixels) const {
    const BrgemmTile& panel = blocking_.tile;
    Segment segment{.shape = LineSegment::of(width, pixels, word_)};
    const std::array<int, 2> columns{panel.columns, int(stencil_.target_channels % panel.columns)};
    for (const int last : {0, 1}) {
        if (columns[last] == 0 || columns[last] > stencil_.target_channels) continue;
        const Machine& machine = columns[last] <= 8 && !blocking_.has_partial_sums()
                                     ? layout_.machine.narrowed()
                                     : layout_.machine;
        LineTile tile{.segment = segment.shape,
                      .arithmetic = arithmetic_of(layout_.machine, panel),
                      .b_type = panel.b_type,
                      .d_type = panel.sum_type(),
                      .a_zero_point = panel.a_zero_point,
                      .flip_offset = !is_byte(panel.a_type) || panel.a_type != panel.b_type ? 0
                                     : panel.a_type == dnnl_s8                              ? 128
                                                                                            : -128,
                      .columns = int(round_up(columns[last], machine.lanes)),
                      .word = word_,
                      .last_word = word_ == 1 ? 1 : int(blocking_.folded_window - (width.kernel - 1) * word_),
                      .pixel_stride = layout_.source_strides[pixel::width],
                      .tap_stride = width.tap_step * layout_.weights.tap_strides()[pixel::width],

                      .fetches_source = blocking_.has_plain_source(),
                      .fetches_weights = fetches_};
        if (blocking_.has_partial_sums()) segment.partial[last] = {machine, tile, generate_line_product};
        if (blocking_.has_plain_target()) continue;
        tile.d_type = panel.d_type;
        tile.columns = columns[last];
        tile.d_block = panel.d_block;
        tile.epilogue = layout_.epilogue.steps();
        segment.finishing[last] = {machine, tile, generate_line_product};
    }
    return segment;
}

void LineWalk::run(ChannelJob& job) const {
    const Dim* const list_end =
        fetch_list_.data() + (fetches_ ? fetch_list_.size() - blocking_.depth_block : 0);
    FetchList fetches{job.next_weights ? job.next_weights : job.execution.data(stencil_.weights),
                      job.next_weights ? fetch_list_.data() : list_end, list_end};
    EpilogueOperands operands = layout_.locate(job, {});
    LineArguments call{
        .a_step = blocking_.has_plain_source() ? layout_.source_channel_stride : Dim{sizeof(float)},
        .b_step = blocking_.tile.group() * layout_.weights.channel_stride(),
        .a_line_stride = job.phase[pixel::height].stride * layout_.source_strides[pixel::height],
        .c_stride = layout_.sum_strides[pixel::width],
        .c_line_stride = layout_.sum_strides[pixel::height],
        .d_column_stride = layout_.target_channel_stride,
        .operands = &operands,
        .fetches = &fetches,
        .a_zero_point = job.call.a_zero_point};
    const bool is_last_block = job.channels.end == stencil_.source_channels;
    const bool finishes = is_last_block && !blocking_.has_plain_target();
    call.d_stride =
        finishes ? job.phase[pixel::width].target_step * layout_.target_strides[pixel::width] : call.c_stride;
    call.pitch = finishes ? target_pitch(stencil_, job.phase) : call.c_line_stride / call.c_stride;
    call.depth = layout_.member_depth(job.channels.size()) / blocking_.tile.group();
    for (const auto& [region, members] : bands_[job.phase_number]) {
        const Range images = job.box[pixel::image];
        const Range depths = overlap(region[pixel::depth].outputs, job.box[pixel::depth]);
        const Range lines = overlap(region[pixel::height].outputs, job.box[pixel::height]);
        call.batch = members[is_last_block].data();
        call.batch_size = Dim(members[is_last_block].size());
        for (Dim image = images.begin; image < images.end && lines.size() > 0; ++image) {
            for (Dim depth = depths.begin; depth < depths.end; ++depth) {
                for_blocks(lines, lines_of_call_, [&](Range some) {
                    const PerPixelAxis<Dim> corner{image, depth, some.begin, 0};
                    if (finishes && layout_.finish_by_pixel) operands = layout_.locate(job, corner);
                    call.lines = some.size();
                    run_plane(job, region, corner, call);
                });
            }
        }
    }
    if (is_last_block && !finishes) finish_plain(job);
}

void LineWalk::run_plane(const ChannelJob& job, const Region& band, const PerPixelAxis<Dim>& corner,
                         LineArguments& call) const {
    const PhaseAxis& width = job.phase[pixel::width];
    const bool finishes = job.channels.end == stencil_.source_channels && !blocking_.has_plain_target();
    const auto [source, target, sums] = layout_.offsets_of(job, band, corner);
    const Dim panel_width = blocking_.tile.columns, panels = ceil_div(job.columns.size(), panel_width);
    // A job has several groups or several panels, not both.
    for (Dim each = 0; each < job.groups * panels; ++each) {
        const Dim group = job.groups > 1 ? each : 0, first = job.groups > 1 ? 0 : each * panel_width;
        const Dim column = group * stencil_.target_channels + first;
        const bool is_narrow = first + panel_width > job.columns.size();
        call.b = job.weights + each * layout_.weights.panel_stride();
        call.column = job.columns.begin + column;
        for (const Segment& segment : segments_[width.first_target]) {
            std::byte* partial_sums = job.sums + sums + bytes_of(dnnl_f32, each * panel_width) +
                                      segment.first_pixel * call.c_stride;
            call.a = job.source + source + group * stencil_.source_channels * layout_.source_channel_stride +
                     segment.first_pixel * width.stride * layout_.source_strides[pixel::width];
            call.c = job.channels.begin > 0 ? partial_sums : nullptr;
            call.d = finishes ? job.target + target + column * layout_.target_channel_stride +
                                    segment.first_pixel * call.d_stride
                              : partial_sums;
            call.row = segment.first_pixel;
            (finishes ? segment.finishing : segment.partial)[is_narrow](call);
        }
    }
}

// The box's part of a plane is one run of pixels, in the target and in the sums.
void LineWalk::finish_plain(const ChannelJob& job) const {
    const auto& [images, depths, lines, outputs] = job.box;
    const int lanes = layout_.machine.lanes;
    for (Dim image = images.begin; image < images.end; ++image) {
        for (Dim depth = depths.begin; depth < depths.end; ++depth) {
            const PerPixelAxis<Dim> corner{image, depth, lines.begin, 0};
            const EpilogueOperands operands = layout_.locate(job, corner);
            const auto [source, target, sums] = layout_.offsets_of(job, {}, corner);
            for (Dim group = 0; group < job.groups; ++group) {
                for (Dim first = 0; first < job.columns.size(); first += lanes) {
                    const Dim column = group * stencil_.target_channels + first;
                    plain_finish_[first + lanes > job.columns.size()](
                        {job.sums + sums + bytes_of(dnnl_f32, group * blocking_.tile.columns + first),
                         job.target + target + column * layout_.target_channel_stride,
                         lines.size() * outputs.size(), layout_.sum_strides[pixel::width],
                         layout_.target_channel_stride, &operands, job.columns.begin + column});
                }
            }
        }
    }
}

} // namespace

std::unique_ptr<ChannelWalk> walk_by_lines(const ChannelLayout& layout) {
    return std::make_unique<LineWalk>(layout);
}

} // namespace plugdnn::jit
