// Vectors of LANES floats, and their conversion from and to the bits of each element type.

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define WIDE(name) PASTE(name, LANES)
#define HALF_OF_4 2
#define HALF_OF_8 4
#define HALF_OF_16 8
#define HALF_WIDE(name) PASTE(name, WIDE(HALF_OF_))

typedef WIDE(float) Vector;
typedef WIDE(int) Integers;
typedef WIDE(uint) Bits;

#define as_vector WIDE(as_float)
#define as_integers WIDE(as_int)
#define as_bits WIDE(as_uint)
#define to_vector WIDE(convert_float)
#define to_integers WIDE(convert_int)
#define to_bits WIDE(convert_uint)
#define load_lanes WIDE(vload)
#define store_lanes WIDE(vstore)

constant int lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

Integers first_lanes(int count) { return load_lanes(0, lane_numbers) < count; }

// Zero for the 4-bit types.
int bytes_of(int type) {
    if (type <= type_s32) return 4;
    if (type <= type_f16) return 2;
    return type <= type_f8_e4m3 ? 1 : 0;
}

Vector from_half(Bits bits) {
    const WIDE(ushort) narrow = WIDE(convert_ushort)(bits);
    return WIDE(vload_half)(0, (const half*)&narrow);
}

Bits to_half(Vector value) {
    WIDE(ushort) narrow;
    PASTE(WIDE(vstore_half), _rte)(value, 0, (half*)&narrow);
    return to_bits(narrow);
}

// An 8-bit float is a half with fewer bits: e5m2 as it is, and e4m3 once divided by 256.
RARE Vector decode_f8(Bits bits, int type) {
    if (type == type_f8_e5m2) return from_half(bits << 8);
    const Vector value = from_half((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256;
    return (bits & 0x7f) == 0x7f ? (Vector)NAN : value;
}

RARE Bits encode_f8(Vector value, int type) {
    const bool is_e5m2 = type == type_f8_e5m2;
    const Vector magnitude = fmin(fabs(value), is_e5m2 ? 65536.0f : 480.0f); // Infinity, and NaN.
    const Vector binade = fmax(as_vector(as_bits(magnitude) & 0x7f800000), is_e5m2 ? 0x1p-14f : 0x1p-6f);
    // Adding a number whose last digit is the format's rounds to nearest, ties to even.
    const Vector rounder = binade * (is_e5m2 ? 0x1p21f : 0x1p20f);
    const Vector rounded = (magnitude + rounder) - rounder;
    const Bits bits = to_half(is_e5m2 ? rounded : rounded * 0x1p-8f) >> (is_e5m2 ? 8 : 7);
    return isnan(value) ? (Bits)0x7f : bits | (as_bits(value) >> 24 & 0x80);
}

INLINED Vector decode(Bits bits, int type) {
    switch (type) {
        case type_f32: return as_vector(bits);
        case type_s32:
        case type_u8: return to_vector(as_integers(bits));
        case type_bf16: return as_vector(bits << 16);
        case type_f16: return from_half(bits);
        case type_s8: return to_vector(as_integers(bits << 24) >> 24);
        case type_s4: return to_vector(as_integers(bits << 28) >> 28);
        case type_u4: return to_vector(bits & 15);
        default: return decode_f8(bits, type);
    }
}

// Rounds to nearest, ties to even. Integers saturate, and NaN becomes zero.
INLINED Bits encode(Vector value, int type) {
    const Bits bits = as_bits(value);
    if (type == type_f32) return bits;
    if (type == type_f16) return to_half(value);
    if (type == type_bf16) return isnan(value) ? (Bits)0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    if (type >= type_f8_e5m2) return encode_f8(value, type);
    const float lowest = type == type_s32 ? -0x1p31f : type == type_s8 ? -128 : 0;
    const float highest = type == type_s32 ? 0x1.fffffep30f : type == type_s8 ? 127 : 255;
    const Vector at_least = value > lowest ? value : (Vector)lowest;
    Integers whole = to_integers(rint(at_least < highest ? at_least : (Vector)highest));
    if (type == type_s32) whole = value > highest ? (Integers)INT_MAX : whole;
    return as_bits(isnan(value) ? (Integers)0 : whole);
}

uint read_element(global const uchar* data, int bytes, Offset offset) {
    if (bytes == 4) return ((global const uint*)data)[offset];
    if (bytes == 2) return ((global const ushort*)data)[offset];
    return bytes == 1 ? data[offset] : data[offset >> 1] >> (offset & 1) * 4;
}

void write_element(global uchar* data, int bytes, Offset offset, uint bits) {
    if (bytes == 4) {
        ((global uint*)data)[offset] = bits;
    } else if (bytes == 2) {
        ((global ushort*)data)[offset] = bits;
    } else {
        data[offset] = bits;
    }
}

// A GPU moves a vector in one instruction only if it knows that the address is aligned.
#if SPECIALIZED && !defined(HAS_MISALIGNED_BUFFERS)
#define READ_LANES(type, address) (*(global const WIDE(type)*)(address))
#define WRITE_LANES(type, address, lanes) (*(global WIDE(type)*)(address) = (lanes))
#else
#define READ_LANES(type, address) load_lanes(0, (global const type*)(address))
#define WRITE_LANES(type, address, lanes) store_lanes(lanes, 0, (global type*)(address))
#endif

// From an even offset. Each lane has its element in the lowest bits.
INLINED Bits read_nibbles(global const uchar* data, Offset offset) {
    const HALF_WIDE(uint) pairs = HALF_WIDE(convert_uint)(HALF_WIDE(vload)(0, data + (offset >> 1)));
    Bits bits;
    bits.even = pairs;
    bits.odd = pairs;
    return bits >> (as_bits(load_lanes(0, lane_numbers)) & 1) * 4;
}

INLINED Bits read_vector(global const uchar* data, int bytes, Offset offset) {
    if (bytes == 0) return read_nibbles(data, offset);
    global const uchar* address = data + (long)offset * bytes;
    if (bytes == 1) return to_bits(READ_LANES(uchar, address));
    return bytes == 2 ? to_bits(READ_LANES(ushort, address)) : READ_LANES(uint, address);
}

INLINED void write_vector(global uchar* data, int bytes, Offset offset, Bits bits) {
    global uchar* address = data + (long)offset * bytes;
    if (bytes == 1) {
        WRITE_LANES(uchar, address, WIDE(convert_uchar)(bits));
    } else if (bytes == 2) {
        WRITE_LANES(ushort, address, WIDE(convert_ushort)(bits));
    } else {
        WRITE_LANES(uint, address, bits);
    }
}
