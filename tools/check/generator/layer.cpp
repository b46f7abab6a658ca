#include "check/generator/layer.hpp"

namespace plugdnn::check {

Dim Layer::batch() { return is_training_ ? one_of({2, 8, 16, 32, 64, 128}) : one_of({1, 1, 1, 2, 4, 8, 32}); }

Dim Layer::channels() {
    return one_of({Dim{16} << between(0, 7), Dim{32} << between(0, 4), Dim{24} << between(0, 6),
                   8 * any_magnitude(2, 160)});
}

Dim Layer::width() {
    return one_of({Dim{64} << between(0, 7), Dim{96} << between(0, 5), 64 * any_magnitude(2, 224)});
}

Dim Layer::tokens() {
    return one_of({Dim{1}, between(2, 8), Dim{16} << between(0, 7), any_magnitude(9, 3000)});
}

Dims Layer::image() {
    const Dim side = one_of({Dim{7} << between(0, 5), Dim{8} << between(0, 6), any_magnitude(5, 700)});
    Dims shape{batch(), channels()};
    const Text kind = weighted({{13, "square"}, {4, "oblong"}, {2, "sound"}, {1, "volume"}});
    if (kind == "sound") shape.push_back(any_magnitude(50, 50'000));
    if (kind == "volume") shape.push_back(any_magnitude(4, 64));
    if (kind != "sound")
        shape.insert(shape.end(), {side, kind == "oblong" ? side * between(5, 8) / 4 : side});
    return shape;
}

Dims Layer::activations() { return chance(0.5) ? image() : Dims{batch() * tokens(), width()}; }

Text Layer::choose_pass(std::initializer_list<const char*> training) {
    Text pass = is_training_ ? one_of(training) : "FWD_I";
    option("dir", pass);
    return pass;
}

Text Layer::layout(const Dims& shape) {
    return shape.size() < 3 ? "abx" : weighted({{5, "abx"}, {5, "axb"}, {1, "aBx16b"}});
}

void Layer::spatial_sizes(char prefix, const Dims& sizes) {
    const std::string_view letters = std::string_view("dhw").substr(3 - sizes.size());
    for (size_t axis = 0; axis < sizes.size(); ++axis) size({prefix, letters[axis]}, sizes[axis]);
}

void Layer::count(Dim elements, double flops) {
    cost_.elements += double(elements);
    cost_.flops += flops;
}

} // namespace plugdnn::check
