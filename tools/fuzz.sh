#!/usr/bin/env bash
# Fuzzes the lexer, the parser and the analyzer under the address and undefined-behaviour
# sanitizers: `tools/fuzz.sh [SECONDS]`, where 0 only builds. The corpus starts from the SQL tests
# and grows in build/fuzz, which is also where an input that fails is left.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

seconds=${1:-600}
clang=$(environment lint)/bin/clang++
use_toolchain
build debug tarn_sql
mkdir -p "$TARN_ROOT/build/fuzz/corpus"
cd "$TARN_ROOT/build/fuzz"

# Clang instruments the front end. The kernels that it calls come from the debug build.
sources=("$TARN_ROOT"/src/sql/{.,syntax,analyzer}/*.cc "$TARN_ROOT/tests/fuzz/sql_fuzz.cc")
flags="--no-default-config --gcc-toolchain=$BUILD_ENV -fsanitize=fuzzer,address,undefined"
flags+=" --target=x86_64-conda-linux-gnu --sysroot=$BUILD_ENV/x86_64-conda-linux-gnu/sysroot"
libraries=$(ninja -C ../debug -t commands sql_test | tail -1 | grep -oE ' (-l[^ ]+|/[^ ]+\.(a|so[.0-9]*))' | tr -d '\n')
{
  echo "rule compile"
  echo "  command = $clang $flags -fno-sanitize-recover=all -std=c++20 -O1 -gline-tables-only" \
    "-D_GLIBCXX_ASSERTIONS -I$TARN_ROOT/src -isystem $BUILD_ENV/include -MD -MF \$out.d -c \$in -o \$out"
  echo "  depfile = \$out.d"
  echo "rule link"
  echo "  command = $clang $flags -fuse-ld=mold \$in -L$BUILD_ENV/lib -Wl,-rpath,$BUILD_ENV/lib" \
    "-Wl,--as-needed $libraries -o \$out"
  for i in "${!sources[@]}"; do echo "build $i.o: compile ${sources[i]}"; done
  echo "build sql_fuzz: link $(printf '%s.o ' "${!sources[@]}")" \
    ../debug/src/{sql/libtarn_sql.a,values/libtarn_values.a,base/libtarn_base.a}
} >build.ninja
ninja -j "$(nproc)"
((seconds > 0)) || exit 0

ln -sfn "$BUILD_ENV/share/zoneinfo" zoneinfo
awk -v RS= '{ sub(/^(#[^\n]*\n)*[^\n]*\n/, ""); sub(/\n----.*/, ""); file = "corpus/test" NR
              print > file; close(file) }' "$TARN_ROOT"/tests/sql/*/*.test
ulimit -s 262144
exec ./sql_fuzz corpus -max_total_time="$seconds" -max_len=1000 -timeout=25 -print_final_stats=1
