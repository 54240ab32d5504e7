#!/bin/sh
# installation.sh PREFIX: checks what `make install` put there.
set -eu
prefix=$1 root=$(dirname "$0")/../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

echo "Both libraries export exactly what the header declares."
grep -oE '\b(TF|TFE|TNR)_\w+\(' "$prefix/include/tenrill.h" | tr -d '(' | sort -u >"$scratch/declared"
names() { awk 'NF == 3 && $2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort -u; }
nm -D --defined-only "$prefix/lib/libtenrill.so" | names | diff "$scratch/declared" -
nm -g --defined-only "$prefix/lib/libtenrill.a" | names | diff "$scratch/declared" -

echo "TensorFlow's library names and symbol versions are there."
for name in libtensorflow.so libtensorflow.so.2 libtensorflow_cc.so.2 libtensorflow_framework.so.2; do
  cmp "$prefix/lib/$name" "$prefix/lib/libtenrill.so"
done
for version in VERS_1.0 tensorflow; do
  readelf -V "$prefix/lib/libtenrill.so" | grep -q "Name: $version$"
done

echo "The pkg-config files name the library."
for package in tenrill tensorflow; do
  grep -q -- '-ltenrill' "$prefix/lib/pkgconfig/$package.pc"
done

echo "The program runs."
"$prefix/bin/tenrill" ops Neg | grep -q "has a gradient"

echo "A real libtensorflow is left alone."
mkdir "$scratch/lib"
echo real >"$scratch/lib/libtensorflow.so.2"
if sh "$root/scripts/install.sh" "$prefix/lib" "$scratch" 2>"$scratch/said"; then exit 1; fi
grep -q 'another libtensorflow' "$scratch/said"
[ "$(cat "$scratch/lib/libtensorflow.so.2")" = real ] && [ ! -e "$scratch/lib/libtenrill.so" ]
