#!/usr/bin/env bash
# Usage: install.sh ARCHIVE PREFIX
#
# Unpacks the release into PREFIX, over an earlier one. //:install gives ARCHIVE.
set -euo pipefail

archive=$(realpath "$1")
if [[ $# != 2 || -z $2 || $2 == -* ]]; then
  cat >&2 <<'USAGE'
Usage: ./bazelw run //:install -- PREFIX

Installs into bin/, lib/tenon/ and share/doc/tenon/ of PREFIX, such as ~/.local.
USAGE
  [[ ${2:-} == -h || ${2:-} == --help ]] && exit 0 || exit 2
fi
cd "${BUILD_WORKING_DIRECTORY:-.}"
prefix=$(realpath --canonicalize-missing "$2")

for folder in "$prefix"/{bin,lib,share/doc}; do
  if ! mkdir -p "$folder" || [[ ! -w $folder ]]; then
    echo "install: cannot write to $folder. Choose another prefix, or unpack $archive as root." >&2
    exit 1
  fi
done
# An earlier release may have had other libraries.
rm -rf "$prefix/lib/tenon" "$prefix/share/doc/tenon"
# The folders that exist are shared with other programs: leave them as they are.
tar --extract --file="$archive" --directory="$prefix" --strip-components=1 \
  --no-same-owner --no-overwrite-dir --keep-directory-symlink
echo "Installed $("$prefix/bin/tenon" --version) in $prefix/bin" >&2
