# AWS's own tools, which the tests run the examples with. The CLI's libraries clash with PyArrow's,
# so they have an environment to themselves. examples/cdk/package.json has the CDK.
name: weir-aws
channels:
  - conda-forge
  - nodefaults
dependencies:
  - awscli=2.36
  - nodejs=26
