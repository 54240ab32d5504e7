#!/bin/sh
# debug_dump.sh PREFIX SESSIONS EAGER: records two C programs as they are, and opens their dumps.
set -eu
tenrill=$1/bin/tenrill root=$(dirname "$0")/../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

TENRILL_DEBUG_DUMP=$scratch/sessions "$2" "$root/bindings/c/samples/xor_model" >/dev/null
printf 'run\npt y\nrun\nlt -t Tanh\n' | "$tenrill" debug --dump "$scratch/sessions" | tee "$scratch/said"
grep -q '13.0, -16.0' "$scratch/said"
grep -q 'Run 2 of 2 computed' "$scratch/said"
grep -q 'StatefulPartitionedCall.*/Tanh:0' "$scratch/said"

TENRILL_DEBUG_DUMP=$scratch/eager "$3"
printf 'run\nlt -t Mul\n' | "$tenrill" debug --dump "$scratch/eager" | grep -q 'Mul_[0-9]*:0'
