# The Python that tests/systems/run installs the wheel for windows-x86_64 in.
platform: win-64
channels:
  - conda-forge
dependencies:
  - python=3.11
