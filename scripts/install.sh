#!/bin/sh
# install.sh BUILD PREFIX: installs the libraries and the program in BUILD, the headers, and the pkg-config and CMake files.
set -eu
build=$1 prefix=$2
root=$(dirname "$0")/..
lib=$prefix/lib
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$root/Cargo.toml")
api_version=2.22.1
aliases="libtensorflow.so libtensorflow.so.2 libtensorflow_cc.so libtensorflow_cc.so.2
  libtensorflow_framework.so libtensorflow_framework.so.2"

refuse() {
  echo "Not installing: $1 belongs to another libtensorflow. Remove that, or choose another PREFIX." >&2
  exit 1
}
for file in "$lib"/libtensorflow.so* "$lib"/libtensorflow_cc.so* "$lib"/libtensorflow_framework.so*; do
  if [ -e "$file" ] || [ -L "$file" ]; then
    [ "$(readlink "$file")" = libtenrill.so ] || refuse "$file"
  fi
done
if [ ! -e "$prefix/include/tenrill.h" ]; then
  for file in "$prefix/include/tensorflow/c/c_api.h" "$lib/pkgconfig/tensorflow.pc"; do
    [ ! -e "$file" ] || refuse "$file"
  done
fi

mkdir -p "$prefix/bin" "$lib/pkgconfig" "$lib/cmake/Tenrill" "$prefix/include"
staging=$(mktemp -d "$lib/.tenrill.XXXXXX")
trap 'rm -rf "$staging"' EXIT

strip -o "$staging/libtenrill.so" "$build/libtenrill.so"
strip -o "$staging/tenrill" "$build/tenrill"
# The archive becomes one object in which only the API is global, so that it cannot clash with other Rust code.
nm -D --defined-only "$build/libtenrill.so" | awk '$2 == "T" { sub(/@.*/, "", $3); print $3 }' >"$staging/exports"
# shellcheck disable=SC2046
ld -r --gc-sections --force-group-allocation $(sed 's/^/-u /' "$staging/exports") -o "$staging/tenrill.o" "$build/libtenrill.a"
objcopy --keep-global-symbols="$staging/exports" --remove-section='.llvm*' --strip-unneeded "$staging/tenrill.o"
ar rcs "$staging/libtenrill.a" "$staging/tenrill.o"
# Renaming leaves running programs their old copy.
mv "$staging/libtenrill.so" "$staging/libtenrill.a" "$lib"
mv "$staging/tenrill" "$prefix/bin"
for alias in $aliases; do ln -sf libtenrill.so "$lib/$alias"; done

cp -R "$root/include/." "$root/bindings/c/include/." "$prefix/include"
fill_in() { sed "s/@NAME@/$2/; s/@VERSION@/$3/" "$root/bindings/c/$1"; }
fill_in tenrill.pc.in Tenrill "$version" >"$lib/pkgconfig/tenrill.pc"
fill_in tenrill.pc.in TensorFlow "$api_version" >"$lib/pkgconfig/tensorflow.pc"
fill_in cmake/TenrillConfigVersion.cmake.in Tenrill "$version" >"$lib/cmake/Tenrill/TenrillConfigVersion.cmake"
cp "$root/bindings/c/cmake/TenrillConfig.cmake" "$lib/cmake/Tenrill"
echo "Installed Tenrill $version in $prefix"
