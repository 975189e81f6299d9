# Toolchain for `make fuzz`: clang, with the whole engine instrumented for coverage.
set(CMAKE_C_COMPILER ${CMAKE_CURRENT_LIST_DIR}/../.env/fuzz/bin/clang)
set(WEIR_SANITIZE fuzzer-no-link address undefined CACHE STRING "")
