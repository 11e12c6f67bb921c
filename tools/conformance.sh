#!/usr/bin/env bash
# Runs the conformance suite against a fresh strict server. The arguments go to its runner.
set -euo pipefail
shopt -s inherit_errexit
source "$(dirname "$0")/setup.sh"

suite=${TARN_CONFORMANCE:-$TARN_ROOT/../shared/conformance}
[[ -e $suite/run.py ]] || fail "no conformance suite in $suite; set TARN_CONFORMANCE"
python=$(environment test)/bin/python
exec 3< <(exec "${TARN_BUILD:-$TARN_ROOT/build/release}/tarn" serve --ephemeral --strict --port 0 --grpc-port 0)
server=$!
trap 'kill "$server" 2>/dev/null' EXIT
read -r banner <&3 || fail "the server did not start"
"$python" "$suite/run.py" --endpoint "${banner##* }" "$@"
