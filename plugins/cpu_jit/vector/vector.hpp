// The vector layer: everything that a generator needs.
//
// A generator is a C++ function whose operations emit instructions instead of computing. Its C++ loops and
// conditions unroll and specialize the code; when(), loop_while() and repeat() make branches and loops in
// it. Registers are taken and given back as values come and go, and the instruction set is a parameter, so
// each kernel is written once for AVX2 and AVX-512:
//
//     void generate_scale(const ScaleTile& tile) {
//         Int src = argument(&ScaleArguments::src), dst = argument(&ScaleArguments::dst);
//         Int count = argument(&ScaleArguments::count);
//         const Vec factor = broadcast(argument(&ScaleArguments::factor));
//         const auto step = [&](const Tail& tail) {
//             store(tile.type, at(dst), load(tile.type, at(src), tail) * factor + 1.f, tail);
//         };
//         loop_while(count >= lanes(), [&] {
//             step(Tail());
//             src += bytes_of(tile.type, lanes());
//             dst += bytes_of(tile.type, lanes());
//             count -= lanes();
//         });
//         when(count > 0, [&] { step(Tail(count)); });
//     }
//
// Loop nests, which only call generated code, include code.hpp alone.
#pragma once

#include "vector/code.hpp"
#include "vector/lanes.hpp"
#include "vector/memory.hpp"
#include "vector/scalar.hpp"
#include "vector/vec.hpp"
