# The compiler and every library that the server links.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_linux-64=14.4
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  - nodejs=26.2
  - libduckdb=1.4.3
  - libarrow=24.0.0
  - libparquet=24.0.0
  - croaring=4.7
  - libsqlite=3.54
  - libboost-devel=1.91
  - simdjson=4.6
  - libgrpc=1.78
  - libgoogle-cloud-bigquery-devel=3.3
  - libabseil=20260107
  - re2=2025.11.05
  - icu=78
  - quickjs=2025.09.13
  - openssl=3.6
  - libcrc32c=1.1
  - zlib=1.3
  - fmt=12.2
  - cli11=2.7
  - tzdata
  - gtest=1.17
  - rapidcheck=2023.4.13
