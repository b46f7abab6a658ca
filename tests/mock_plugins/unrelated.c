/* A library that is no plugin. */
__attribute__((visibility("default"))) int unrelated(void) { return 0; }
