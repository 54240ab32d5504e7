#!/bin/sh
# rust_crate.sh PREFIX FOLDER [FILTER]: runs the unit tests of the `tensorflow` crate on the library under PREFIX.
# The crate is copied to FOLDER on first use, and built there.
set -eu
crate=tensorflow version=0.21.0
prefix=$(realpath "$1") folder=$(realpath -m "$2")
shift 2
export PKG_CONFIG_PATH="$prefix/lib/pkgconfig" LD_LIBRARY_PATH="$prefix/lib"

# Without an answer from pkg-config, the crate's build script would download libtensorflow.
pkg-config --exists tensorflow || {
  echo "This needs pkg-config, and lib/pkgconfig/tensorflow.pc under $prefix." >&2
  exit 1
}
if [ ! -e "$folder/ready" ]; then
  echo "Installing into $folder: $crate $version"
  (cd / && cargo info --quiet "$crate@$version" >/dev/null)
  for source in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$crate-$version"; do
    mkdir -p "$folder" && cp -R "$source/." "$folder"
  done
  touch "$folder/ready"
fi
cd "$folder"
RUSTFLAGS=-Awarnings CARGO_PROFILE_TEST_DEBUG=0 CARGO_TARGET_DIR="$folder/target" \
  cargo test --quiet --locked --lib --features eager,ndarray,tensorflow_unstable,experimental -- "$@"
