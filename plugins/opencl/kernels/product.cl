// What both matrix products share. They multiply and sum in NUMBER, which is float or int.

typedef global const struct ProductTask* Task;
typedef WIDE(NUMBER) Numbers;

#define to_numbers WIDE(PASTE(convert_, NUMBER))

Vector to_result(Task task, Numbers sum) {
    return task->keeps_integer_bits ? as_vector(sum) : to_vector(sum);
}
