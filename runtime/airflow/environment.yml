# Apache Airflow, with Google's BigQuery and Cloud Storage libraries, for Composer.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - apache-airflow=3.1.8
  - sqlalchemy=2.0
  - sqlite>=3.50
  - google-auth=2.58
  - google-cloud-bigquery-core=3.40.1
  - google-cloud-storage=3.13.0
  - pip
