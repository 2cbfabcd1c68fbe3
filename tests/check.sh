#!/usr/bin/env bash
# check.sh [STEP...] runs the checks that are too slow for `./run test`, on a finished build/.
set -euo pipefail
cd "$(dirname "$0")/.."
jobs=$(nproc)

sources() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

run_tests() {
  ctest --test-dir "$1" --parallel "$jobs" --output-on-failure --no-tests=error "${@:2}"
}

# sanitized FOLDER SANITIZERS TARGET... builds with those, and with warnings as errors.
sanitized() {
  cmake -B "$1" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-g1 \
    -DSLUICE_SANITIZE="$2" -DSLUICE_STRICT=ON
  cmake --build "$1" --parallel "$jobs" --target "${@:3}"
}

step_lint() {
  sources '*.h' '*.cc' | xargs -0 clang-format --dry-run --Werror
  sources run .ci/run '*.sh' | xargs -0 shellcheck
  sources '*.py' | xargs -0 black --quiet --check --diff --line-length 100
  (cd tests/bench && mypy --strict --explicit-package-bases --cache-dir ../../build/mypy .)
}

# On what the compiler is given, which for most sources is a file that includes a whole folder.
step_tidy() {
  sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' build/compile_commands.json | grep -v '\.pb\.cc$' |
    xargs -d '\n' -n 1 -P "$jobs" clang-tidy --quiet -p build --extra-arg=-w \
      --header-filter="^$PWD/(client|core|service|tests|web)/" 2> >(grep -v 'generated\.$' >&2)
}

# Clang checks each field's lock. It gets one file at a time, so this also shows that each compiles
# without its folder's others.
step_locks() {
  CXX=clang++ cmake -B build/locks -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
    -DSLUICE_UNITY=OFF -DCMAKE_CXX_FLAGS='-Wthread-safety -Werror=thread-safety'
  cmake --build build/locks --parallel "$jobs" --target sluiced sluice
}

step_address() {
  sanitized build/address address,undefined all benchmarks
  run_tests build/address --label-exclude slow
}

step_thread() {
  sanitized build/thread thread core_test conformance_test
  build/thread/tests/core_test --gtest_brief=1 --gtest_filter='*Racing*:*InBackground*:*Idle*'
  build/thread/tests/conformance_test --gtest_brief=1 --gtest_filter='*/Conformance.*:-*Cluster*'
}

step_slow() { run_tests build --label-regex slow; }

steps=("$@")
((${#steps[@]} > 0)) || steps=(lint tidy locks address thread slow)
for step in "${steps[@]}"; do
  echo "== $step"
  start=$SECONDS
  "step_$step"
  echo "== $step passed in $((SECONDS - start)) s"
done
