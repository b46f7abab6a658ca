#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

namespace plugdnn::testing {
namespace {

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1);
    for (size_t index = 0; index < strings.size(); ++index)
        pointers[index] = const_cast<char*>(strings[index].c_str());
    return pointers;
}

std::vector<std::string> variables_with(const Environment& environment) {
    std::vector<std::string> variables;
    for (const auto& [name, value] : environment) variables.emplace_back(name).append("=").append(value);
    for (char** inherited = environ; *inherited; ++inherited) {
        const std::string variable = *inherited;
        const std::string name = variable.substr(0, variable.find('='));
        if (!environment.contains(name) && name.find("DNN") == std::string::npos)
            variables.push_back(variable);
    }
    return variables;
}

} // namespace

Finished run_program(const std::vector<std::string>& words, const Environment& environment) {
    const TemporaryFolder streams;
    const std::string out = streams.write("out", "");
    const std::string err = streams.write("err", "");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_APPEND, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_APPEND, 0);
    pid_t child = 0;
    const int error =
        posix_spawnp(&child, words.front().c_str(), &actions, nullptr, null_terminated(words).data(),
                     null_terminated(variables_with(environment)).data());
    posix_spawn_file_actions_destroy(&actions);
    if (error) throw std::system_error(error, std::generic_category(), words.front());
    int status = 0;
    waitpid(child, &status, 0);
    return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), read_text(out),
            read_text(err)};
}

std::string read_text(const std::filesystem::path& file) {
    std::ostringstream text;
    text << std::ifstream(file, std::ios::binary).rdbuf();
    return text.str();
}

size_t occurrences(const std::string& text, const std::string& part) {
    size_t count = 0;
    for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + part.size()))
        ++count;
    return count;
}

TemporaryFolder::TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "plugdnn-test-XXXXXX";
    if (!mkdtemp(name.data())) throw std::system_error(errno, std::generic_category(), name);
    path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::write(const std::string& name, const std::string& contents) const {
    std::ofstream(path_ / name, std::ios::binary) << contents;
    return path_ / name;
}

} // namespace plugdnn::testing
