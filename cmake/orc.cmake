# The one C++ file is a library that weir loads when it writes ORC. It lies beside weir in a build.
set(CMAKE_CXX_COMPILER ${CMAKE_PREFIX_PATH}/bin/g++)
enable_language(CXX)
set(CMAKE_CXX_FLAGS_RELEASE ${CMAKE_C_FLAGS_RELEASE})

add_library(weir-orc MODULE src/format/orc/shim.cc)
set_target_properties(weir-orc PROPERTIES CXX_STANDARD 17 CXX_SCAN_FOR_MODULES OFF)
target_link_directories(weir-orc PRIVATE ${CMAKE_PREFIX_PATH}/lib)
target_link_libraries(weir-orc orc)
add_dependencies(weir weir-orc)
