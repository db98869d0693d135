# Conda brings Python. pip brings hamnet and its packages, at the versions of constraints.txt.
name: hamnet
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - make
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
variables:
  HAMNET_CONDA: "1"  # tells the Makefile to use this environment
