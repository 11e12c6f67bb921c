# Google's own clients, and what the tests drive them with.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytest=9.1
  - google-cloud-sdk=588.0.0
  - google-cloud-bigquery=3.40.1
  - google-cloud-bigquery-storage=2.36.2
  - google-cloud-storage=3.13.0
  - pandas=2.3
  - pandas-gbq=0.28
  - nodejs=26.2
  - db-dtypes=1.5
  - pyarrow=24.0
  - fastavro=1.12
  - ibis-framework-core=12.0
  - pydata-google-auth=1.9
  - opentofu=1.11
  - terraform-provider-google=7.33
