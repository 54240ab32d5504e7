#!/bin/sh
# languages.sh FOLDER: installs what the bindings need and the machine lacks. The .NET SDK comes from conda-forge, into
# FOLDER, and is linked from FOLDER/bin. The rest are Debian's packages.
set -eu
folder=$1

missing=
ruby -e 'require "ffi"; require "minitest"' 2>/dev/null || missing="ruby ruby-ffi ruby-minitest"
command -v rubocop >/dev/null || missing="$missing rubocop"
command -v pkg-config >/dev/null || missing="$missing pkg-config"
if [ -n "$missing" ]; then
  if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "The bindings' tests need these packages, as Debian calls them: $missing" >&2
    exit 1
  fi
  apt-get update -qq
  # shellcheck disable=SC2086
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing >/dev/null
fi

if ! dotnet --list-sdks 2>/dev/null | grep -q '^8\.'; then
  if ! command -v micromamba >/dev/null; then
    echo "The C# binding needs the .NET 8 SDK, or micromamba to install it." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$folder/dotnet" --channel conda-forge dotnet-sdk=8
  mkdir -p "$folder/bin"
  ln -sf "$folder/dotnet/lib/dotnet/dotnet" "$folder/bin/dotnet"
fi
