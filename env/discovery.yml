# Google's API discovery documents, which the build embeds for `bq`.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - google-api-python-client=2.193.0
