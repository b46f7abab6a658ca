/* client (FRAMEWORK | SIZE)...: loads each framework as Python would, and prints its product of each later
 * size. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char** words) {
    float (*multiply)(long) = NULL;
    for (int index = 1; index < count; ++index) {
        if (words[index][0] == '/') {
            *(void**)&multiply = dlsym(dlopen(words[index], RTLD_NOW | RTLD_LOCAL), "multiply");
        } else if (multiply) {
            printf("%g ", multiply(strtol(words[index], NULL, 10)));
        }
    }
    return 0;
}
