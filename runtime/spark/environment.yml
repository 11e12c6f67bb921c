# Spark, for clusters and Dataproc, with JupyterLab and the clients that jobs expect to find.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pyspark=4.1.2
  - openjdk=17
  # Only for the Cloud Storage connector's jar, which no other package holds.
  - trino-server=434
  - pandas=2.3
  - pyarrow=24.0
  - grpcio-status
  - zstandard
  - google-cloud-bigquery=3.40.1
  - google-cloud-bigquery-storage=2.36.2
  - google-cloud-storage=3.13.0
  - db-dtypes=1.5
  - jupyterlab=4
  # With an older one, which the solver may choose, Python cannot load its sqlite3 module.
  - sqlite>=3.50
