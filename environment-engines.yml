# The engines that `make test-engines` reads weir's tables with. They share one Java.
name: weir-engines
channels:
  - conda-forge
  - nodefaults
dependencies:
  - trino-server=434
  - openjdk=17
  - python=3.13
  - pyspark=4.1
