#include "library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <plugdnn/sdk/host.hpp>

#include "shared_object.hpp"

namespace plugdnn::blas {
namespace {

constexpr Routine known_routines[] = {
#define ROUTINE(name, form, convention, type, integers) \
    {#name, Form::form, Convention::convention, dnnl_##type, Integers::integers},
#include "routines.def"
#undef ROUTINE
};

const char* named_file() {
    static const char* const file = secure_getenv("PLUGDNN_BLAS");
    return file && *file ? file : nullptr;
}

SharedObject find_library() {
    if (named_file()) {
        if (const SharedObject library = SharedObject::load(named_file())) return library;
        throw Error(dnnl_unimplemented, std::string("PLUGDNN_BLAS: ") + dlerror());
    }
    for (const Routine& routine : known_routines) {
        if (routine.form != Form::gemm || routine.type != dnnl_f32) continue;
        if (const SharedObject library = SharedObject::defining(routine.name)) return library;
    }
    for (const char* file : {"libmkl_rt.so", "libmkl_rt.so.2", "libopenblas.so.0", "libblis-mt.so",
                             "libblis.so.4", "libblas.so.3"})
        if (const SharedObject library = SharedObject::load(file)) return library;
    throw Error(dnnl_unimplemented,
                "the program has no BLAS, and none is installed. Get one with 'apt install libopenblas0' or "
                "'conda install mkl', or name its file in PLUGDNN_BLAS");
}

// Lower is better.
int rank_of(const Routine& routine, const GemmCall& call) {
    if (routine.form == Form::batch || routine.form == Form::strided) return call.batch > 1 ? 0 : 3;
    return routine.form == Form::gemv ? 1 : 2;
}

} // namespace

const Routine* meant_routine(const GemmCall& call) {
    static const auto ask = reinterpret_cast<MeantRoutine>(dlsym(RTLD_DEFAULT, meant_routine_name));
    const Routine* routine = ask && !named_file() ? ask() : nullptr;
    return routine && routine->takes(call) ? routine : nullptr;
}

Routine routine_for(const GemmCall& call) {
    if (const Routine* meant = meant_routine(call)) return *meant;
    static const SharedObject library = find_library();
    Routine best{};
    for (Routine routine : known_routines) {
        if (!routine.takes(call) || (best.address && rank_of(best, call) <= rank_of(routine, call))) continue;
        routine.address = library.find(routine.name);
        if (routine.address) best = routine;
    }
    if (!best.address) throw Error(dnnl_unimplemented, library.file_name() + " has no GEMM for these types");
    return best;
}

} // namespace plugdnn::blas
