#!/usr/bin/env bash
# Usage: pack.sh PREFIX OUTPUT.tar.gz SOURCE=PLACE...
#
# Packs each source at its place in the bundle. Those in bin/ and lib/ are
# stripped, and bring along the libraries that they need from the environment in
# PREFIX. The C library and NVIDIA's are not in there, and are left to the host.
set -euo pipefail

prefix=$1
output=$2
shift 2
patchelf=$prefix/bin/patchelf
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root=$stage/tenon-gpu

add_binary() {
  local target=$root/$2 needed library
  install -D "$1" "$target"
  "$prefix/bin/x86_64-conda-linux-gnu-strip" --strip-unneeded "$target"
  # Unlike DT_RUNPATH, DT_RPATH wins over the host's LD_LIBRARY_PATH. Removing
  # the old path first erases its text.
  "$patchelf" --remove-rpath "$target"
  "$patchelf" --force-rpath --set-rpath '$ORIGIN/../lib' "$target"
  needed=$("$patchelf" --print-needed "$target")
  for library in $needed; do
    if [[ -e $prefix/lib/$library && ! -e $root/lib/$library ]]; then
      add_binary "$prefix/lib/$library" "lib/$library"
    fi
  done
}

for entry in "$@"; do
  source=${entry%=*}
  place=${entry##*=}
  case $place in
    bin/* | lib/*) add_binary "$source" "$place" ;;
    *) install -D "$source" "$root/$place" ;;
  esac
done

# Otherwise Python would prefer any installed package that is also named "tests".
touch "$root/tests/__init__.py"

tar --create --directory="$stage" --sort=name --mtime=2000-01-01 \
  --owner=0 --group=0 --numeric-owner tenon-gpu | gzip --no-name >"$output"
