# Toolchain for `make test-neon`: compile for 64-bit Arm, and run the result under qemu.
set(arm ${CMAKE_CURRENT_LIST_DIR}/../.env/arm)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER ${arm}/bin/aarch64-conda-linux-gnu-gcc)
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_CROSSCOMPILING_EMULATOR ${arm}/bin/qemu-execve-aarch64)
