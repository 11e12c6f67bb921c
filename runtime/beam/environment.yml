# Apache Beam's Python SDK, with its BigQuery and Cloud Storage connectors, for Dataflow.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - apache-beam=2.60.0
  - cachetools
  - google-apitools=0.5.35
  - google-auth=2.58
  - google-auth-httplib2=0.4
  - google-cloud-bigquery-core=3.40.1
  - google-cloud-bigquery-storage-core=2.36.2
  - google-cloud-storage=3.13.0
  - pandas=2.2
  - pip
