// Running programs and making files, for tests of what is read once from the environment.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace plugdnn::testing {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

using Environment = std::map<std::string, std::string>;

struct Finished {
    int status; // As a shell reports it.
    std::string out;
    std::string err;
};

// The program sees none of the library's variables but those in `environment`.
Finished run_program(const std::vector<std::string>& words, const Environment& environment = {});

std::string read_text(const std::filesystem::path& file);
size_t occurrences(const std::string& text, const std::string& part);

class TemporaryFolder {
public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    const std::filesystem::path& path() const { return path_; }
    // Returns the file's path.
    std::string write(const std::string& name, const std::string& contents) const;

private:
    std::filesystem::path path_;
};

} // namespace plugdnn::testing

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, text)
#define EXPECT_LACKS(text, part) EXPECT_PRED_FORMAT2(::testing::IsNotSubstring, part, text)
