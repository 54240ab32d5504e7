#!/bin/sh
# languages.sh FOLDER: installs what the bindings need and the machine lacks. The .NET SDK comes from conda-forge, into
# FOLDER, and is linked from FOLDER/bin. The rest are Debian's packages.
set -eu
folder=$1

gems=
ruby -e 'require "ffi"; require "minitest"' 2>/dev/null || gems=ruby-with-its-gems:ruby,ruby-ffi,ruby-minitest
sh "$(dirname "$0")/debian.sh" $gems rubocop:rubocop pkg-config:pkg-config

if ! dotnet --list-sdks 2>/dev/null | grep -q '^8\.'; then
  if ! command -v micromamba >/dev/null; then
    echo "The C# binding needs the .NET 8 SDK, or micromamba to install it." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$folder/dotnet" --channel conda-forge dotnet-sdk=8
  mkdir -p "$folder/bin"
  ln -sf "$folder/dotnet/lib/dotnet/dotnet" "$folder/bin/dotnet"
fi
