# The Java binding is built when a JDK and JNA are installed.
find_package(Java 17 COMPONENTS Development Runtime QUIET)
find_file(JNA_JAR jna.jar PATHS /usr/share/java)
if(NOT Java_FOUND OR NOT JNA_JAR)
    message(STATUS "Skipping the Java binding: it needs JDK 17 and JNA (default-jdk-headless, libjna-java)")
    return()
endif()

include(UseJava)
set(CMAKE_JAVA_COMPILE_FLAGS --release 17 -Xlint:all)
if(PLUGDNN_WERROR)
    list(APPEND CMAKE_JAVA_COMPILE_FLAGS -Werror)
endif()

file(GLOB sources CONFIGURE_DEPENDS src/plugdnn/*.java)
add_jar(plugdnn_java ${sources}
    RESOURCES NAMESPACE plugdnn ${PROJECT_SOURCE_DIR}/include/oneapi/dnnl/dnnl_format_aliases.def
    INCLUDE_JARS ${JNA_JAR} OUTPUT_NAME plugdnn OUTPUT_DIR ${PROJECT_BINARY_DIR}/share/java)
install_jar(plugdnn_java DESTINATION share/java COMPONENT java)
add_dependencies(plugdnn_product plugdnn_java)

if(PLUGDNN_BUILD_TESTS)
    add_jar(java_tests test/BindingTest.java example/Implementations.java INCLUDE_JARS plugdnn_java ${JNA_JAR})
    set(java ${Java_JAVA_EXECUTABLE} -Djna.library.path=$<TARGET_FILE_DIR:plugdnn>
        -cp $<TARGET_PROPERTY:java_tests,JAR_FILE>:$<TARGET_PROPERTY:plugdnn_java,JAR_FILE>:${JNA_JAR})
    add_test(NAME java COMMAND ${java} BindingTest)
    add_test(NAME java_example COMMAND ${java} Implementations)
    set_tests_properties(java_example PROPERTIES PASS_REGULAR_EXPRESSION "cpu_ref:[a-z]+ gives 96.0")
    set_tests_properties(java java_example PROPERTIES LABELS uninstrumented)
endif()
