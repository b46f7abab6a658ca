// What differs between a general program and a specialized one.
//
// The host defines LANES and WORKERS for both. For a specialized program it also defines TASK_FORM and
// INSTRUCTIONS as initializers, and the compiler removes all the code that this form does not take.

#ifndef INLINED
#define INLINED __attribute__((always_inline))
#endif

#ifdef TASK_FORM
#define SPECIALIZED 1
#define FORM constant
#define DECLARE_FORM(Type) constant struct Type task_form = {TASK_FORM};
#define FORM_OF(task) (&task_form)
// A loop to `count`, which is at most the constant `limit`. Only a specialized program unrolls it.
#define FOR_EACH(number, count, limit) \
    _Pragma("unroll") for (int number = 0; number < (limit); ++number) if (number < (count))
#define RARE INLINED
#else
#define SPECIALIZED 0
#define FORM global const
#define DECLARE_FORM(Type)
#define FORM_OF(task) (&(task)->form)
#define FOR_EACH(number, count, limit) _Pragma("nounroll") for (int number = 0; number < (count); ++number)
#define RARE __attribute__((noinline))
#endif

// A processor's compiler is slow on many copies of a large function. A GPU needs them, because whatever
// a call passes by address leaves the registers.
#if WORKERS == 1
#define LARGE RARE
#else
#define LARGE INLINED
#endif

// Positions, and offsets once they are summed. A GPU takes several instructions for a long.
#ifdef HAS_SHORT_OFFSETS
typedef int Offset;
#else
typedef long Offset;
#endif
