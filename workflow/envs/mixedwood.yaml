# All that mixedwood needs, from conda-forge. docs/install.md shows how to add mixedwood itself.
name: mixedwood
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11
  - pip
  - annotated-types >=0.7
  - matplotlib-base >=3.10
  - numba >=0.61
  - numpy >=2.1
  - pandas >=2.2
  - pyarrow >=18
  - pydantic >=2.9
  - python-calamine >=0.3
  - pyyaml >=6
