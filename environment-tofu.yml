# OpenTofu and the AWS provider, which the tests apply definitions with.
name: weir-tofu
channels:
  - conda-forge
  - nodefaults
dependencies:
  - opentofu=1.11
  - terraform-provider-aws=6.46
