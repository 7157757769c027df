import type { Version } from "./api";

/** Whether PVE is at a version or later: `atLeast(await pve.version(), "9.0")`. */
export function atLeast(version: Version | string, minimum: string): boolean {
  const actual = numbersOf(typeof version === "string" ? version : version.version);
  for (const [index, wanted] of numbersOf(minimum).entries()) {
    const found = actual[index] ?? 0;
    if (found !== wanted) return found > wanted;
  }
  return true;
}

function numbersOf(version: string): number[] {
  return version.split(/[.-]/).map((part) => parseInt(part, 10) || 0);
}
