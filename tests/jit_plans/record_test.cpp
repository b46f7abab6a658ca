// The plans for each list in workloads/, on fixed machines, are those in record/. After a change that is
// meant to alter them, run this test with UPDATE_PLANS=1, read the difference, and time what it shows.

#include <gtest/gtest.h>
#include <plugdnn/plugdnn.h>

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <oneapi/dnnl/dnnl.hpp>
#include <regex>
#include <set>
#include <sstream>

extern "C" void omp_set_num_threads(int threads);

namespace plugdnn::jit {
namespace {

namespace fs = std::filesystem;

const fs::path workloads = SOURCES "/workloads", records = SOURCES "/tests/jit_plans/record";
constexpr std::pair<const char*, int> machines[] = {
    {"zen3", 8}, {"zen5", 2}, {"sapphire_rapids", 16}, {"sapphire_rapids", 56}};

// The implementation, the blocks of its weights, its scratch memory and its estimate.
std::string plan_of(const std::string& problem, const std::string& machine) {
    const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    dnnl_primitive_desc_t handle = nullptr;
    const std::string backends = "fixed:*:" + machine;
    if (plugdnn_primitive_desc_create(&handle, engine.get(), problem.c_str(), backends.c_str()) !=
        dnnl_success)
        return "declined";
    dnnl::primitive_desc plan;
    plan.reset(handle);

    const std::string name = plan.impl_info_str();
    std::ostringstream text;
    text << name.substr(name.find(':') + 1, name.rfind(':') - name.find(':') - 1);
    if (const auto weights = plan.weights_desc(0);
        weights.get_format_kind() == dnnl::memory::format_kind::blocked)
        for (const auto block : weights.get_inner_blks()) text << "/" << block;

    double estimate = 0;
    const auto keep_first = [](void* kept, const char*, const char* refusal, double seconds) {
        if (double& first = *static_cast<double*>(kept); !refusal && first == 0) first = seconds;
    };
    plugdnn_primitive_desc_explain(handle, keep_first, &estimate);
    text << " " << (plan.query_s64(dnnl::query::memory_consumption_s64) + 1023) / 1024 << "kB "
         << std::setprecision(estimate < 1e-3 ? 3 : 5) << estimate * 1e6 << "us";
    return text.str();
}

std::string record_of(const fs::path& list) {
    const std::regex comment(" *#.*"),
        traced("onednn_verbose,v1,primitive,exec,cpu,([^,]*),.*,([^,]*),[^,]*");
    std::string record = "#";
    for (const auto& [machine, threads] : machines)
        record += " | " + std::to_string(threads) + " cores of " + machine;
    record += "\n";

    std::ifstream file(list);
    std::set<std::string> seen;
    for (std::string line; std::getline(file, line);) {
        const std::string problem = std::regex_replace(line, comment, "");
        const std::string title = std::regex_replace(problem, traced, "$1 $2");
        if (problem.empty() || title.starts_with("onednn_verbose") || !seen.insert(title).second) continue;
        record += title + "\n ";
        for (const auto& [machine, threads] : machines) {
            omp_set_num_threads(threads);
            record += " | " + plan_of(problem, machine);
        }
        record += "\n";
    }
    return record;
}

TEST(Plans, AreThoseOnRecord) {
    setenv("PLUGDNN_PLUGIN_PATH", FIXED_PLUGIN, 1);
    for (const auto& entry : fs::directory_iterator(workloads)) {
        const fs::path& list = entry.path();
        const fs::path path = (records / list.filename()).replace_extension("txt");
        const std::string record = record_of(list);
        if (std::getenv("UPDATE_PLANS")) std::ofstream(path) << record;
        std::ostringstream kept;
        kept << std::ifstream(path).rdbuf();
        EXPECT_EQ(kept.str(), record) << path;
    }
}

} // namespace
} // namespace plugdnn::jit
