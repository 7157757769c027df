#!/bin/sh
# Gets the programs that NoCloud images, SSH and the simulator are checked with. Run it as root on Debian.
# cloud-init and OpenSSH's server are unpacked, not installed: installing them would enable their services.
set -eu
target="$(cd "$(dirname "$0")/../.." && pwd)/.toolchain/debian"

DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
  genisoimage openssh-client libwrap0 python3-configobj python3-jinja2 python3-jsonpatch python3-jsonschema \
  python3-netifaces python3-oauthlib python3-requests python3-serial python3-yaml >/dev/null

packages="$(mktemp -d)"
trap 'rm -rf "$packages"' EXIT
chmod 777 "$packages"
(cd "$packages" && apt-get download -qq cloud-init openssh-server libnss-wrapper python3-proxmoxer)
mkdir -p "$target"
for package in "$packages"/*.deb; do dpkg-deb --extract "$package" "$target"; done
# It gives the test's sshd a user list of its own, so that no account of this machine is needed.
cp "$target"/usr/lib/*/libnss_wrapper.so "$target/usr/sbin/"
