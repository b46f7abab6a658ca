plugdnn_add_tests(graph)

# The ops and the fusions again, on the first OpenCL device.
add_test(NAME graph_on_gpu COMMAND graph_tests --gtest_brief=1 --gtest_filter=Ops.*:Attention.*:Fusion.*:OwnOps.*:DropoutOp.*)
set_tests_properties(graph_on_gpu PROPERTIES ENVIRONMENT "GRAPH_TESTS_ON_GPU=1;PLUGDNN_OPENCL_DEVICE=0" TIMEOUT 600)
