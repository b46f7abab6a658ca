// What both matrix products share. They multiply and sum in NUMBER, which is float or int.

typedef global const struct ProductTask* Task;
typedef FORM struct ProductForm* Form;
typedef WIDE(NUMBER) Numbers;

#define to_numbers WIDE(PASTE(convert_, NUMBER))
