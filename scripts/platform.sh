#!/bin/sh
# platform.sh NAME PROFILE TOOLS: builds the library for another platform, and runs the C tests on it.
#
# The standard library comes from rustup. The linker and the emulator are Debian's packages.
set -eu
name=$1 profile=$2 tools=$3
scripts=$(dirname "$0")
library=libtenrill.so

case $name in
  aarch64)
    target=aarch64-unknown-linux-gnu compiler=aarch64-linux-gnu-gcc system=Linux
    runner="qemu-aarch64 -L /usr/aarch64-linux-gnu"
    sh "$scripts/debian.sh" $compiler:gcc-aarch64-linux-gnu,libc6-dev-arm64-cross qemu-aarch64:qemu-user
    ;;
  musl)
    target=x86_64-unknown-linux-musl compiler=musl-gcc system=Linux runner=
    export RUSTFLAGS="-Ctarget-feature=-crt-static -Clink-self-contained=no -Lnative=$tools/musl"
    sh "$scripts/debian.sh" $compiler:musl-tools
    ;;
  windows)
    target=x86_64-pc-windows-gnu compiler=x86_64-w64-mingw32-gcc system=Windows runner=wine library=tenrill.dll
    export WINEPREFIX="$tools/wine" WINEDEBUG=-all LC_ALL=C.UTF-8
    sh "$scripts/debian.sh" $compiler:gcc-mingw-w64-x86-64 wine:wine,wine64
    # Wine talks while it sets up, and the tests must be silent.
    mkdir -p "$tools" && wine wineboot --init
    ;;
  *)
    echo "There is no platform '$name'. Choose aarch64, musl or windows." >&2
    exit 1
    ;;
esac

rustup target add $target

# Debian has no libgcc_s for musl, so the unwinder that comes with Rust stands in for it.
if [ "$name" = musl ]; then
  mkdir -p "$tools/musl"
  cp "$(rustc --print target-libdir --target $target)/self-contained/libunwind.a" "$tools/musl/libgcc_s.a"
fi

cross() {
  cargo "$@" --locked --package tenrill --lib --profile "$profile" --target $target --target-dir target/platforms \
    --config "target.$target.linker='$compiler'" --config "target.$target.runner='${runner:-env}'"
}
cross rustc --crate-type cdylib

out=$PWD/target/platforms/$name
built=target/platforms/$target/$(echo "$profile" | sed 's/^dev$/debug/')/$library
mkdir -p "$out/lib"
cp "$built" "$out/lib"
# Windows looks for a library beside the program.
[ $system != Windows ] || tee "$out/tensorflow.dll" <"$built" >"$out/$library"

cmake=$tools/checkers/bin
"$cmake/cmake" -S tests -B "$out" --log-level=WARNING -DCMAKE_SYSTEM_NAME=$system -DCMAKE_C_COMPILER=$compiler \
  -DLIBRARY="$out/lib/$library" -DRUNNER="$runner"
"$cmake/cmake" --build "$out" --parallel 2 -- --quiet
"$cmake/ctest" --test-dir "$out" --output-on-failure --no-tests=error
# Only this platform has kernels of its own.
[ "$name" != aarch64 ] || cross test
