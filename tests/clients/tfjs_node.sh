#!/bin/sh
# tfjs_node.sh PREFIX FOLDER [PATTERN]: runs TensorFlow.js's own specs, or those that match PATTERN, on the library
# under PREFIX. The packages go into FOLDER on first use, and the addon is compiled against PREFIX's headers.
set -eu
prefix=$(realpath "$1") folder=$(realpath -m "$2") driver=$(dirname "$(realpath "$0")")/tfjs_node.js
packages="@tensorflow/tfjs-node@4.22.0 jasmine@4.2.1 yargs@16 tmp@0.0.33 node-fetch@2.6 esbuild@0.28.2"
addon=node_modules/@tensorflow/tfjs-node
mkdir -p "$folder" && cd "$folder"
export PATH="$folder/node/bin:$PATH" NODE_PATH=node_modules

headers() { node -p 'path.join(process.execPath, "../../include/node")'; }
if ! { command -v npm && [ -e "$(headers)/node_api.h" ]; } >/dev/null 2>&1; then
  command -v micromamba >/dev/null || {
    echo "This needs Node.js 26 with npm and its headers, or micromamba to install them." >&2
    exit 1
  }
  micromamba create --quiet --yes --prefix "$folder/node" --channel conda-forge nodejs=26
  hash -r
fi
if [ ! -e ready ]; then
  echo "Installing into $folder: $packages"
  echo '{"private": true}' >package.json
  # The package's install script would download libtensorflow.
  # shellcheck disable=SC2086
  npm install --silent --no-audit --no-fund --ignore-scripts $packages
  node "$driver" convert
  touch ready
fi

mkdir -p $addon/lib/napi-v8
"${CXX:-c++}" -std=c++17 -shared -fPIC -w -DNAPI_VERSION=8 -DNODE_GYP_MODULE_NAME=tfjs_binding \
  -I"$(headers)" -I"$prefix/include" $addon/binding/*.cc \
  -L"$prefix/lib" -ltensorflow -ltensorflow_framework -o $addon/lib/napi-v8/tfjs_binding.node
status=0
SPEC=${3:-} LD_LIBRARY_PATH="$prefix/lib" node "$driver" || status=$?
[ $status -le 1 ] || echo "Node.js crashed, with status $status, in: $(cat running)" >&2
exit $status
