#!/bin/sh
# Passes a host's payload to de-monitor.  usage: hook.sh HOST [tell]
# With `tell`, the host shows this hook's message to the person, and not to the model.

# A host that was started from a desktop may lack the PATH of the user's shell.
PATH=$PATH:$HOME/.local/bin:$HOME/.cargo/bin:/opt/homebrew/bin:/usr/local/bin
if command -v de-monitor >/dev/null; then
  DE_MONITOR_PLUGIN=1 exec de-monitor hook "$1"
fi

cat >/dev/null
[ "${2-}" = tell ] || exit 0
message="de-monitor is not watching: its plugin needs the de-monitor program on your PATH. In a clone of the plugin's repository, run: cargo install --locked --path ."
if [ "$1" = copilot-cli ]; then
  printf '{"type":"progress","message":"%s"}\n' "$message"
else
  printf '{"systemMessage":"%s"}\n' "$message"
fi
