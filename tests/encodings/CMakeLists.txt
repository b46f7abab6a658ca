plugdnn_add_tests(encodings LIBRARIES plugdnn_check)
add_dependencies(encodings_tests cpu_ref cpu_jit)

# A shadow run copies every buffer. It may skip only the calls that are on cpu_ref already.
add_test(NAME encodings_shadowed COMMAND plugdnn_command run --json --shadow cpu_ref --
    $<TARGET_FILE:encodings_tests> --gtest_filter=*.OnlyStored*:*.AReorderWrites*:*.WeightsGive*:*.EachGroup*:*.AnEmpty*)
set_tests_properties(encodings_shadowed PROPERTIES
    PASS_REGULAR_EXPRESSION "\"shadow_implementation\": \"cpu_ref"
    FAIL_REGULAR_EXPRESSION "FAILED;\"agrees\": false;\"skipped\": \"[^t];\"skipped\": \"the [^p]")
