# What `make` needs to build weir. Tests and benchmarks add their own environments.
name: weir
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=15.3
  - binutils=2.46
  - cmake=4.4
  - ninja=1.13
  - pkg-config=0.29
  - libduckdb=1.5.1
  - libadbc-driver-manager=1.10
  - snappy=1.2.2
  - zstd=1.5.7
  - libdeflate=1.26
  - isa-l=2.32
  - xxhash=0.8
  - libsqlite=3.54
  - jq=1.8.2
  - jansson=2.15
  - tzdata
