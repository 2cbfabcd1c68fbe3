#!/usr/bin/env bash
# fuzz.sh [SECONDS [TARGET...]] runs each fuzzer under the address and undefined-behaviour
# sanitizers. An input that finds a fault lands in tests/fuzz/corpus/, where it is a test.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=(StateReader PolicyLoader RequestHandlers Http2Session)

CC=clang CXX=clang++ cmake -B build/fuzz -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_CXX_FLAGS='-O1 -gline-tables-only'  -DSLUICE_SANITIZE=address,undefined,fuzzer-no-link
cmake --build build/fuzz --parallel "$(nproc)" --target "${targets[@]/#/fuzz_}"
for target in "${targets[@]}"; do
  mkdir -p "build/fuzz/found/$target"
  "build/fuzz/bin/fuzz_$target" -max_total_time="$seconds" -max_len=4096 -timeout=20 \
    -artifact_prefix="tests/fuzz/corpus/$target/" \
    "build/fuzz/found/$target" "tests/fuzz/corpus/$target"
done
