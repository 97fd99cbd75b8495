#!/usr/bin/env node
// Runs the program that this package carries for this machine, as if it had been started directly.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

const machine = `${process.platform}-${process.arch}`;
const name = process.platform === "win32" ? "de-monitor.exe" : "de-monitor";
const program = fileURLToPath(new URL(`../programs/${machine}/${name}`, import.meta.url));
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });

for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  // A terminal sends its Ctrl-C to the program as well.
  process.on(signal, () => (signal === "SIGINT" && process.stdin.isTTY) || child.kill(signal));
}
child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
child.on("error", (error) => {
  console.error(
    `de-monitor: this package has no program that runs on ${machine}; build it with cargo (${error.message})`,
  );
  process.exit(1);
});
