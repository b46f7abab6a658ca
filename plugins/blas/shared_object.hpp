// A library or program that the process has loaded. Once it is looked at, it stays loaded.
#pragma once

#include <string>

namespace plugdnn::blas {

class SharedObject {
public:
    // Each of these may give none.
    static SharedObject holding(const void* address);
    static SharedObject load(const char* file);
    // The first that defines the symbol, even if it was loaded with RTLD_LOCAL. Never our entry points.
    static SharedObject defining(const char* symbol);

    explicit operator bool() const { return handle_ != nullptr; }

    // In the object, or in those that it depends on. Null if there is none, or only our entry point.
    void* find(const char* symbol) const;
    template <class Function>
    Function* find(const char* symbol) const {
        return reinterpret_cast<Function*>(find(symbol));
    }

    std::string file_name() const; // Without its folder.

private:
    explicit SharedObject(void* handle) : handle_(handle) {}

    void* handle_;
};

} // namespace plugdnn::blas
