# What `make fuzz` adds: libFuzzer comes with clang.
name: weir-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang=22.1
  - compiler-rt=22.1
  - llvm-tools=22.1
