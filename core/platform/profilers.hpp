// Tells the user's tools about generated code, which no file on disk describes.
#pragma once

#include <cstddef>

namespace plugdnn::core {

// Each overrides its variable: ONEDNN_JIT_DUMP, ONEDNN_JIT_PROFILE and JITDUMPDIR. A null folder restores the
// default.
void set_code_dumping(bool is_on);
void set_code_profiling(unsigned flags);
void set_jitdump_folder(const char* folder);

// Writes the files that are asked for. One that cannot be written costs a warning, and is then left alone.
void announce_code(const char* name, const void* code, size_t size) noexcept;

} // namespace plugdnn::core
