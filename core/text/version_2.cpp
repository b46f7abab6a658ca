#include "text/version_2.hpp"

#include "text/forms.hpp"

namespace plugdnn::core {
namespace {

using namespace trace_field;

struct Function {
    std::string_view name;
    float alpha;
    float beta;
};

Function function_in_version_3(std::string_view name, std::string_view alpha_text,
                               std::string_view beta_text) {
    const float alpha = alpha_text.empty() ? 0 : read_float(alpha_text, "alpha");
    const float beta = beta_text.empty() ? 0 : read_float(beta_text, "beta");
    if (name == "eltwise_bounded_relu") return {"eltwise_clip_v2", 0, alpha};
    if (name == "eltwise_logsigmoid") return {"eltwise_soft_relu", -1, 0};
    if (name == "eltwise_soft_relu_v2") return {"eltwise_soft_relu", alpha, 0};
    // These two had no parameters. With zeros, version 3's are of no use.
    if (name == "eltwise_soft_relu" && alpha == 0) return {name, 1, 0};
    if (name == "eltwise_hardswish" && alpha == 0 && beta == 0) return {name, 1.F / 6, 0.5F};
    return {name, alpha, beta};
}

std::string post_op_in_version_3(std::string_view text) {
    const Parts parts = split(text, ':');
    // The mask of a depthwise step's scales follows its type.
    const bool is_joined = parts[0].starts_with("dw_");
    if (is_joined || parts[0] == "dw")
        return join("dw:", is_joined ? parts[0].substr(3) : parts[1], ":", parts[is_joined ? 1 : 2]);
    if (!parts[0].starts_with("eltwise_")) return std::string(text);
    const auto [name, alpha, beta] = function_in_version_3(parts[0], parts[1], parts[2]);
    const bool is_scaled = !parts[3].empty() && read_float(parts[3], "a post-op's scale") != 1;
    return join(name, ":", float_text(alpha), ":", float_text(beta),
                is_scaled ? join("+eltwise_linear:", parts[3]) : "");
}

// A product's output scales are its weights' scales, but for a bias that is scaled beforehand.
std::string output_scales_in_version_3(std::string_view kind, std::string_view mask) {
    if (kind == "matmul") return join("wei:", mask);
    if (!is_one_of(kind, "convolution", "deconvolution", "inner_product")) return join("src:", mask);
    return mask == "0" ? "wei:0" : "wei:per_oc";
}

} // namespace

bool is_of_version_2(const Parts& fields) {
    const std::string_view word = split_words(fields[tensors])[0];
    const Parts parts = split(word, ':');
    return parts[0].find('_') != std::string_view::npos && parts[4].starts_with('f');
}

std::string attributes_in_version_3(const Parts& fields) {
    std::string text;
    for (const std::string_view word : split_words(fields[attributes])) {
        const Parts parts = split(word, ':');
        std::string rewritten(word);
        if (parts[0] == "attr-oscale") {
            rewritten = "attr-scales:" + output_scales_in_version_3(fields[primitive], parts[1]);
        } else if (parts[0] == "attr-post-ops" && parts.size() > 1) {
            rewritten.clear();
            for (const std::string_view step : split(word.substr(parts[0].size() + 1), '+'))
                append_item(rewritten, '+', post_op_in_version_3(step));
            rewritten.insert(0, "attr-post-ops:");
        }
        append_item(text, ' ', rewritten);
    }
    return text;
}

std::string auxiliary_in_version_3(const Parts& fields) {
    if (fields[primitive] == "logsoftmax") return join("alg:log ", fields[auxiliary]);
    if (fields[primitive] != "eltwise") return std::string(fields[auxiliary]);
    Options values;
    values.add_pairs(fields[auxiliary]);
    const auto value = [&](const char* key) { return values.take(key).value_or(""); };
    const auto [name, alpha, beta] = function_in_version_3(value("alg"), value("alpha"), value("beta"));
    return join("alg:", name, " alpha:", float_text(alpha), " beta:", float_text(beta));
}

} // namespace plugdnn::core
