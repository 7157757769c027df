import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Filled by get-debian-programs.sh. */
const unpacked = join(__dirname, "../../.toolchain/debian");
const pythonPackages = join(unpacked, "usr/lib/python3/dist-packages");
export const programEnvironment = { PATH: process.env.PATH, PYTHONPATH: pythonPackages };

/** The path of a program, or of an unpacked Python package. */
export function findProgram(name) {
  const own = [join(unpacked, "usr/bin"), join(unpacked, "usr/sbin"), pythonPackages];
  const folders = [...own, ...process.env.PATH.split(delimiter)];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** A `describe` that is skipped, and says why, unless the programs are there. */
export function describeWith(programs, title, body) {
  const missing = programs.filter((name) => !findProgram(name));
  if (missing.length === 0) return describe(title, body);
  describe.skip(`${title} (skipped without ${missing.join(", ")}: run tests/support/get-debian-programs.sh)`, body);
}

export function runProgram(name, ...args) {
  return execFileSync(findProgram(name) ?? name, args, { env: programEnvironment, encoding: "utf8", stdio: "pipe" });
}
