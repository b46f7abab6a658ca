/* Opens the library, uses it on its threads, closes it, and does so again from an exit handler. */
#include <dlfcn.h>
#include <dnnl.h>
#include <stdio.h>
#include <stdlib.h>

enum { size = 256 };
static const char* path;
static float ones[size * size], product[size * size];

static void multiply(void) {
    void* library = dlopen(path, RTLD_NOW);
    if (!library) _Exit(2);
    __typeof__(dnnl_sgemm)* sgemm = 0;
    *(void**)&sgemm = dlsym(library, "dnnl_sgemm");
    product[size * size - 1] = 0;
    sgemm('N', 'N', size, size, size, 1, ones, size, ones, size, 0, product, size);
    printf("%g\n", product[size * size - 1]);
    dlclose(library);
}

int main(int count, char** words) {
    path = words[count - 1];
    for (int index = 0; index < size * size; ++index) ones[index] = 1;
    if (atexit(multiply) != 0) return 2;
    multiply();
    multiply();
    return 0;
}
