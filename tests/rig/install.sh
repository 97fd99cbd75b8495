#!/bin/sh
# Installs the clients of clients.txt that are not there yet, one folder each.  usage: install.sh FOLDER
set -eu
clients=${1:?usage: install.sh FOLDER}
while read -r name package; do
  folder=$clients/$name
  [ "$(cat "$folder/installed" 2>/dev/null)" != "$package" ] || continue
  mkdir -p "$folder"
  echo '{"private":true}' >"$folder/package.json"
  # No install scripts: the rig starts each package's own program directly.
  (cd "$folder" && npm install --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel=error "$package" </dev/null)
  echo "$package" >"$folder/installed"
done <"$(dirname "$0")/clients.txt"
