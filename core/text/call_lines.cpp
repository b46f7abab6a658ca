#include "text/call_lines.hpp"

#include <algorithm>
#include <array>

#include "text/forms.hpp"
#include "text/layout.hpp"
#include "text/names.hpp"

namespace plugdnn::core {
namespace {

using namespace trace_field;

struct Matrix {
    DataType type;
    Dim rows;
    Dim columns;
    bool is_transposed = false;
    Dim leading = 0; // Zero if it is dense.

    Dim pitch() const { return leading > 0 ? leading : is_transposed ? rows : columns; }
    // Those of a batch lie one after another.
    std::string word(const char* name, Dim batch = 1) const {
        Dims strides = is_transposed ? Dims{1, pitch()} : Dims{pitch(), 1};
        if (batch > 1) strides.insert(strides.begin(), pitch() * (is_transposed ? columns : rows));
        return join(name, ":", name_of(type_names, type), "::blocked::", Shape(strides), ":f0");
    }
    std::string shape(Dim batch = 1) const {
        return join(batch > 1 ? join(batch, "x") : "", rows, "x", columns);
    }
};

Dim read_size(std::string_view text, const char* what) { return read_integer(text, what, 0, INT32_MAX); }

std::string matmul_line(const Matrix& source, const Matrix& weights, const Matrix& result,
                        std::string_view settings = {}, Dim batch = 1) {
    return join("matmul,,undef,", source.word("src", batch), " ", weights.word("wei", batch), " ",
                result.word("dst", batch), ",", settings, ",,", source.shape(batch), ":",
                weights.shape(batch));
}

// ---- oneDNN ----

// The matrices of a line, in its order: A, B and C of a product, or the two sides of a transform.
std::vector<Matrix> read_matrices(std::string_view words, std::string_view sizes_text, size_t count) {
    std::vector<Dims> shapes;
    for (const std::string_view shape : split(sizes_text, ':'))
        shapes.push_back(read_dims(shape, "a dimension"));
    require(shapes.size() == count - 1 && shapes.front().size() == 2 && shapes.back().size() == 2 &&
                std::ranges::all_of(shapes, [](const Dims& shape) { return std::ranges::min(shape) >= 0; }),
            "'", sizes_text, "' are not the sizes of the call's matrices");
    shapes.push_back({shapes.front()[0], shapes.back()[1]});
    const Parts listed = split_words(words);
    require(listed.size() == count, "the call needs ", count, " tensors, not ", listed.size());
    std::vector<Matrix> matrices;
    for (size_t place = 0; place < count; ++place) {
        const Layout layout = read_layout(read_tensor(listed[place]).parts);
        require_support(is_one_of(std::string_view(layout.tag), "ab", "ba"), "a matrix in the layout '",
                        layout.tag, "' is not supported");
        const Dim leading = layout.strides.empty() ? 0 : std::ranges::max(layout.strides);
        matrices.push_back({layout.type, shapes[place][0], shapes[place][1], layout.tag == "ba", leading});
    }
    return matrices;
}

// Leading dimensions stand among the attributes. The line does not give C's, nor an integer call's offsets.
std::string rewrite_gemm(const Parts& fields) {
    const std::string_view sizes_text =
        fields[auxiliary].empty() ? fields[sizes] : fields[auxiliary]; // 2.7's.
    std::vector<Matrix> matrices = read_matrices(fields[tensors], sizes_text, 3);
    std::string settings;
    for (const std::string_view word : split_words(fields[attributes])) {
        const Parts parts = split(word, ':');
        if (is_one_of(parts[0], "lda", "ldb", "ldc")) {
            matrices[parts[0].back() - 'a'].leading = read_size(parts[1], "a leading dimension");
        } else {
            append_item(settings, ' ',
                        is_one_of(parts[0], "attr-scales", "attr-oscale") ? "attr-scales:src:0" : word);
        }
    }
    return matmul_line(matrices[0], matrices[1], matrices[2], settings);
}

// The elements along K that lie together in a packed B. A line shows B as if it were plain.
Dim packing_depth(DataType type) {
    require_support(type != dnnl_data_type_undef, "a ukernel's B needs a type");
    return std::max(32 / bit_width(type), 1);
}

std::string rewrite_brgemm(const Parts& fields, Options& values) {
    const std::vector<Matrix> matrices = read_matrices(fields[tensors], fields[sizes], 3);
    const Matrix& b = matrices[1];
    Matrix c = matrices[2];
    c.type = is_integer(b.type) ? dnnl_s32 : dnnl_f32;
    const Dim depth = packing_depth(b.type);
    const std::string weights = depth == 1 ? b.word("wei")
                                           : join("wei:", name_of(type_names, b.type), "::blocked:Ab", depth,
                                                  "a:", b.pitch() * depth, "x", depth, ":f0");
    const bool adds_c = read_float(values.take("beta").value_or("0"), "beta") != 0;
    return join("brgemm,,undef,", matrices[0].word("src"), " ", weights, " offsets:s64::blocked:ab::f0 ",
                adds_c ? c.word("acc") + " " : "", matrices[2].word("dst"), ",", fields[attributes], ",,",
                matrices[0].shape(), ":", b.shape(), ":", values.take_size("bs", 1), "x2");
}

// Into panels as wide as the result's leading dimension.
std::string rewrite_transform(const Parts& fields) {
    const std::vector<Matrix> matrices = read_matrices(fields[tensors], fields[sizes], 2);
    const Matrix& packed = matrices[1];
    const Dim depth = packing_depth(packed.type);
    const std::string tag =
        depth == 1 ? join("Ba", packed.pitch(), "b") : join("BA", packed.pitch(), "b", depth, "a");
    return join("reorder,,undef,", matrices[0].word("src"), " dst:", name_of(type_names, packed.type),
                "::blocked:", tag, "::f0,,,", packed.shape());
}

// ---- MKL ----

struct MklRoutine {
    std::string_view name;
    DataType a, b, c;
    std::string_view parameters;
};

// A line shows only the addresses of alpha and beta, so they are taken to be 1 and 0.
constexpr std::string_view gemm_parameters = "transa transb m n k alpha a lda b ldb beta c ldc";
constexpr std::string_view batch_parameters = "transa transb m n k alpha a lda b ldb beta c ldc groups batch";
constexpr std::string_view gemv_parameters = "transa m n alpha a lda x incx beta y incy";
constexpr MklRoutine mkl_routines[] = {
    {"SGEMM", dnnl_f32, dnnl_f32, dnnl_f32, gemm_parameters},
    {"DGEMM", dnnl_f64, dnnl_f64, dnnl_f64, gemm_parameters},
    {"HGEMM", dnnl_f16, dnnl_f16, dnnl_f16, gemm_parameters},
    {"GEMM_BF16BF16F32", dnnl_bf16, dnnl_bf16, dnnl_f32, gemm_parameters},
    {"GEMM_F16F16F32", dnnl_f16, dnnl_f16, dnnl_f32, gemm_parameters},
    {"GEMM_S8U8S32", dnnl_s8, dnnl_u8, dnnl_s32,
     "transa transb offsetc m n k alpha a lda ao b ldb bo beta c ldc co"},
    {"SGEMM_BATCH", dnnl_f32, dnnl_f32, dnnl_f32, batch_parameters},
    {"DGEMM_BATCH", dnnl_f64, dnnl_f64, dnnl_f64, batch_parameters},
    {"SGEMV", dnnl_f32, dnnl_f32, dnnl_f32, gemv_parameters},
    {"DGEMV", dnnl_f64, dnnl_f64, dnnl_f64, gemv_parameters},
};

// MKL's matrices are column-major, so the problem is the transposed product: B is its source.
std::string rewrite_mkl_product(const MklRoutine& routine, Options& values) {
    const auto size = [&](const char* name) { return read_size(values.take(name).value_or("1"), name); };
    const auto is_transposed = [&](const char* name) {
        const std::string letter = lower_case(*values.take(name));
        require(is_one_of(std::string_view(letter), "n", "t", "c"), name, " must be N, T or C, not '", letter,
                "'");
        return letter != "n";
    };
    Dim m = size("m");
    Dim n = size("n");
    if (values.has("incx")) {
        if (is_transposed("transa")) std::swap(m, n);
        const auto vector = [&](DataType type, Dim length, const char* name) {
            const Dim step = std::abs(read_integer(*values.take(name), name));
            return step == 1 ? Matrix{type, 1, length} : Matrix{type, 1, length, true, step};
        };
        return matmul_line(vector(routine.b, n, "incx"),
                           {routine.a, n, m, is_transposed("transa"), size("lda")},
                           vector(routine.c, m, "incy"));
    }
    require_support(size("groups") == 1, "the line of a batch with several groups shows only the first");
    const Dim k = size("k");
    return matmul_line({routine.b, n, k, is_transposed("transb"), size("ldb")},
                       {routine.a, k, m, is_transposed("transa"), size("lda")},
                       {routine.c, n, m, false, size("ldc")}, {}, size("batch"));
}

} // namespace

bool names_call(std::string_view field) { return is_one_of(field, "gemm_api", "transform"); }

std::optional<std::string> rewrite_call(const Parts& fields) {
    if (fields[primitive] == "gemm_api") return rewrite_gemm(fields);
    if (fields[primitive] == "transform") return rewrite_transform(fields);
    Options values;
    values.add_pairs(fields[auxiliary]);
    if (fields[primitive] == "brgemm" && values.has("bs")) return rewrite_brgemm(fields, values);
    return std::nullopt;
}

std::string rewrite_mkl_call(std::string_view line) {
    line.remove_prefix(mkl_marker.size());
    const size_t open = line.find('(');
    const size_t close = line.find(')', open);
    require(close != std::string_view::npos, "the line ends before the call's last argument");
    std::string_view name = line.substr(0, open);
    if (name.ends_with("_64")) name.remove_suffix(3);
    const MklRoutine* routine = std::ranges::find(mkl_routines, name, &MklRoutine::name);
    require_support(routine != std::end(mkl_routines), "MKL's '", name,
                    "' is not among the products that can be replayed");
    const Parts names = split_words(routine->parameters);
    const Parts arguments = split(line.substr(open + 1, close - open - 1), ',');
    require(arguments.size() == names.size(), name, " has ", names.size(), " arguments, not ",
            arguments.size());
    Options values;
    for (size_t place = 0; place < names.size(); ++place) values.add(names[place], arguments[place]);
    return rewrite_mkl_product(*routine, values);
}

} // namespace plugdnn::core
