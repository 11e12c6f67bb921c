#!/usr/bin/env bash
# Fuzzes Tarn's parsers under the address and undefined-behaviour sanitizers:
# `tools/fuzz.sh [SECONDS [TARGET...]]`, where a target is sql, value, file or request. Each corpus
# grows in build/sanitize/corpus, and an input that fails is left in build/sanitize.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

seconds=${1:-600}
shift || true
(($#)) || set -- sql value file request
build sanitize "${@/%/_fuzz}"
use_sanitizers
cd "$TARN_ROOT/build/sanitize"
ulimit -s 262144 # deep queries need the stack that the server's threads have

for target in "$@"; do
  mkdir -p "corpus/$target"
  python3 "$TARN_ROOT/tests/fuzz/seeds.py" "$target" "corpus/$target"
  step "Fuzzing $target"
  "./${target}_fuzz" "corpus/$target" -max_total_time="$seconds" -max_len=1000 -timeout=25 \
    -print_final_stats=1
done
