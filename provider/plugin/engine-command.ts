import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** The command line of the Pulumi CLI that started this plugin, for what the protocol does not tell. Empty on Windows. */
export function engineCommand(): string {
  try {
    return process.platform === "linux"
      ? readFileSync(`/proc/${process.ppid}/cmdline`, "utf8").replaceAll("\0", " ")
      : execFileSync("ps", ["-o", "args=", "-p", String(process.ppid)], { encoding: "utf8" });
  } catch {
    return "";
  }
}
