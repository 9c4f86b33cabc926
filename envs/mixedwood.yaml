# All that mixedwood needs, nearly all from conda-forge. docs/tutorial.md shows how to add mixedwood itself.
name: mixedwood
channels:
  - conda-forge
dependencies:
  - python >=3.14
  - pip
  - annotated-types >=0.7
  - cryptography >=43
  - dask-core >=2025.1
  - dask-jobqueue >=0.9
  - distributed >=2025.1
  - jinja2 >=3.1
  - joblib >=1.4
  - matplotlib-base >=3.10
  - mne-base >=1.13
  - numba >=0.61,<0.69
  - numpy >=2.2
  - pandas >=2.2
  - pyarrow >=18
  - pydantic >=2.9
  - pymatreader >=1.3
  - pyriemann >=0.12
  - pyyaml >=6
  - scikit-learn >=1.6
  - scipy >=1.14
  - threadpoolctl >=3.5
  - tqdm >=4.66
  - pip:
      - msgspec >=0.23
      - python-calamine >=0.12
      - pyxdf >=1.17
