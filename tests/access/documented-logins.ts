import { readFileSync } from "node:fs";
import { inRoot } from "../../tools/paths";
import type { TestSimulator } from "../support/simulator";
import { runPveum } from "./logins";

/** Runs the commands under a heading of docs/access.md, and returns the token that they make. */
export function documentedToken(simulator: TestSimulator, heading: string) {
  const section = readFileSync(inRoot("docs/access.md"), "utf8").split(`### ${heading}\n`)[1];
  return runPveum(simulator, section.split("```")[1]);
}
