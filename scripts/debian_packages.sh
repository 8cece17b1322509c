#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing. Only root can, so others get a hint.
set -euo pipefail

if [[ ! -f /etc/debian_version ]] || dpkg --status "$@" >/dev/null 2>&1; then
    exit
elif ((EUID != 0)); then
    echo "If bpy fails to load, or the report's tests are skipped: sudo apt-get install $*" >&2
    exit
fi
apt-get update --quiet
DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends "$@"
