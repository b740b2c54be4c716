# The Python that tests/systems/run installs the wheel for linux-aarch64 in.
platform: linux-aarch64
channels:
  - conda-forge
dependencies:
  - python=3.11
