import { existsSync } from "node:fs";
import { join, relative, sep } from "node:path";
import type { NewFile } from "../files";
import { upwardsFrom } from "./runtime";

const PLUGIN = "pulumi-resource-proxmox";
const PROGRAMS = "node_modules/.bin";

/** Pulumi refuses every command while a plugin's folder is missing, as node_modules is in a fresh clone. */
export const LAUNCHER_FOLDER = "./proxmox-plugin";

/** The folder whose node_modules has the plugin. */
export const installedIn = (project: string): string | undefined =>
  upwardsFrom(project).find((folder) => existsSync(join(folder, PROGRAMS, PLUGIN)));

/** Two scripts for the project to commit, which start the plugin in node_modules. */
export function launcherFiles(project: string, { withBun }: { withBun: boolean }): NewFile[] {
  const folder = join(project, LAUNCHER_FOLDER);
  const steps = relative(folder, join(installedIn(project) ?? project, PROGRAMS, PLUGIN)).split(sep);
  const script = `#!/bin/sh
# Starts the plugin of the package pulumi-proxmox. Commit this folder: "pulumi install" needs it in a fresh clone.
plugin="\${0%/*}/${steps.join("/")}"
[ -e "$plugin" ] || { echo 'The package pulumi-proxmox is not installed. Run "pulumi install".' >&2; exit 1; }
exec ${withBun ? "bun --no-env-file " : ""}"$plugin" "$@"
`;
  return [
    { path: join(folder, PLUGIN), content: script, isExecutable: true },
    { path: join(folder, `${PLUGIN}.cmd`), content: `@"%~dp0${steps.join("\\")}" %*\r\n` },
  ];
}
