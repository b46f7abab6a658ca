# Writes FILES into OUTPUT as C++ initializers: {"name", "text"},
file(WRITE ${OUTPUT} "")
foreach(path IN LISTS FILES)
    cmake_path(GET path FILENAME name)
    file(READ ${path} text)
    file(APPEND ${OUTPUT} "{\"${name}\", R\"source(#line 1 \"${name}\"\n${text})source\"},\n")
endforeach()
