#!/bin/sh
# debian.sh PROGRAM:PACKAGE,...: installs Debian's packages for each program that the machine lacks.
set -eu
missing=
for need; do
  command -v "${need%:*}" >/dev/null || missing="$missing $(echo "${need#*:}" | tr , ' ')"
done
[ -n "$missing" ] || exit 0
if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
  echo "This needs more packages, which Debian calls:$missing" >&2
  exit 1
fi
apt-get update -qq
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing >/dev/null
