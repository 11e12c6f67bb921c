# pyiceberg, which cannot be solved beside gcloud's Python. The Iceberg tests read tables with it.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - pyiceberg=0.11.1
  - pyarrow=24.0
