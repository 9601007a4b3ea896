#!/usr/bin/env bash
# Unpacks Debian's arm64 MPICH and Open MPI, with all that they load, into target/arm/root. The machine's own packages
# stay as they are, because apt is given an empty state of its own.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD/target/arm/root state=$PWD/target/arm/apt
[ ! -e "$root/installed" ] || exit 0
echo "Unpacking Debian's arm64 MPICH and Open MPI into target/arm/root"
mkdir -p "$root" "$state/lists/partial" "$state/cache/archives/partial"
touch "$state/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o "Dir::State::lists=$state/lists"
    -o "Dir::State::status=$state/status" -o "Dir::Cache=$state/cache" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" install -y --download-only --no-install-recommends libmpich12 libopenmpi3 libunwind8 libstdc++6
# These would bring a whole native compiler with them.
(cd "$state/cache/archives" && "${apt[@]}" download libmpich-dev libopenmpi-dev libunwind-dev)
for package in "$state"/cache/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
# An absolute link would lead out of the tree.
find "$root" -type l -lname '/*' -printf '%p\0%l\0' | xargs -0 -r -n2 sh -c 'ln -sfnr "$0$2" "$1"' "$root"
rm -r "$state"
touch "$root/installed"
