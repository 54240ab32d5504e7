#!/bin/sh
# fuzz.sh TOOLS SECONDS TARGET...: runs each fuzz target under AddressSanitizer, with overflow checks on.
#
# The corpus grows in target/fuzz/corpus. A faulty input stops the run, and is saved in target/fuzz/faults.
set -eu
tools=$1 seconds=$2
shift 2
home=$PWD/target/fuzz
export PATH="$tools/cargo-fuzz/bin:$PATH" RUSTC_BOOTSTRAP=1
command -v cargo-fuzz >/dev/null || cargo install --locked --root "$tools/cargo-fuzz" 'cargo-fuzz@^0.13'

[ -d "$home/corpus" ] || TF_CPP_MIN_LOG_LEVEL=3 "$tools/reference/bin/python" fuzz/seeds.py "$home/corpus"
mkdir -p "$home/faults"
# With this many features, the entropic schedule would take most of the time.
for target; do
  cargo fuzz run --dev --features libfuzzer --target-dir "$home" "$target" "$home/corpus/$target" -- \
    -max_total_time="$seconds" -entropic=0 -max_len=65536 -timeout=20 -malloc_limit_mb=512 -close_fd_mask=1 \
    -artifact_prefix="$home/faults/$target-"
done
