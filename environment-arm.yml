# What `make test` needs to run the NEON parser on another kind of CPU.
name: weir-arm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_impl_linux-aarch64=15.2
  - sysroot_linux-aarch64=2.34
  - qemu-execve-aarch64=10.2
