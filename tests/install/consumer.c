/* Stands for any program that is written for oneDNN. */
#include <dnnl.h>
#include <stdio.h>

int main(void) {
    const float a[] = {1, 2, 3};
    const float b[] = {4, 5, 6};
    float product = 0;
    dnnl_sgemm('N', 'N', 1, 1, 3, 1, a, 3, b, 1, 0, &product, 1);
    printf("%g\n", product);
    return 0;
}
