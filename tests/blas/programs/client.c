/* client (FRAMEWORK | SIZE[.BETA])...: loads each framework as Python would, and prints its product of each
 * later size. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char** words) {
    float (*multiply)(long, float) = NULL;
    for (int index = 1; index < count; ++index) {
        if (words[index][0] == '/') {
            *(void**)&multiply = dlsym(dlopen(words[index], RTLD_NOW | RTLD_LOCAL), "multiply");
        } else if (multiply) {
            char* fraction = NULL;
            const long size = strtol(words[index], &fraction, 10);
            printf("%g ", multiply(size, strtof(fraction, NULL)));
        }
    }
    return 0;
}
