// A file that the command was told to write. It takes the place only of an earlier one of its kind.
#pragma once

#include <functional>
#include <string>

namespace plugdnn::command {

class OutputFile {
public:
    // Makes the new contents from the old, which are empty if there are none. Throws to keep the old.
    using Update = std::function<std::string(const std::string& old)>;

    // Throws, before any work is done, if the file cannot be written or `check` refuses what is in it.
    OutputFile(std::string path, const Update& check);

    void write(const Update& update) const;
    bool is_standard_output() const;

private:
    std::string updated(const Update& update) const;
    bool is_stream() const;

    std::string path_;
};

} // namespace plugdnn::command
