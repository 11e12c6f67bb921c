name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/tarn/ccache
            ~/.cache/tarn/tidy-passed
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: ./run test
      - run: ./run lint
