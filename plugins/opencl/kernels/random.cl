// The random numbers of `RandomStream` in the SDK's random.hpp, which come from Philox4x32-10.

// `stream` has the two words of the seed, and then those of the offset.
float random_at(uint4 stream, ulong position) {
    const ulong counter = position / 64 * 16 + position % 16;
    uint4 x = (uint4)((uint)counter, (uint)(counter >> 32), stream.zw);
    uint2 key = stream.xy;
#pragma nounroll
    for (int round = 0; round < 10; ++round) {
        const uint2 multipliers = (uint2)(0xCD9E8D57, 0xD2511F53);
        const uint2 high = mul_hi(x.zx, multipliers) ^ x.yw ^ key, low = x.zx * multipliers;
        x = (uint4)(high.x, low.x, high.y, low.y);
        key += (uint2)(0x9E3779B9, 0xBB67AE85);
    }
    const uint2 pair = position & 32 ? x.zw : x.xy;
    return ((position & 16 ? pair.y : pair.x) >> 8) * 0x1p-24f;
}

// The offsets of `positions` are the elements' places in the stream. Its buffer starts with the streams.
RARE Vector random_numbers(const Memory* memory, Access positions, const Index* index, int number) {
    const uint4 stream = vload4(number, (global const uint*)buffer_of(memory, positions));
    const Coordinate columns = coordinate_of(memory, positions, column_axis);
    const Offset line = line_offset(memory, positions, index);
    Vector numbers = 0;
#pragma nounroll
    for (int lane = 0; lane < index->lanes; ++lane) {
        const float own = random_at(stream, line + lane_offset(columns, *index, lane));
        numbers = load_lanes(0, lane_numbers) == lane ? (Vector)own : numbers;
    }
    return numbers;
}
