import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { UsageError } from "../command";

export const RUNTIMES = ["sucrase", "tsx", "ts-node", "bun"] as const;
export type Runtime = (typeof RUNTIMES)[number];
export type PackageManager = "npm" | "pnpm" | "yarn" | "bun";

const LOCK_FILES: Readonly<Record<string, PackageManager>> = {
  "package-lock.json": "npm",
  "pnpm-lock.yaml": "pnpm",
  "yarn.lock": "yarn",
  "bun.lock": "bun",
  "bun.lockb": "bun",
};

/** The folder and those above it. A workspace keeps its packages and its lock file in one of them. */
export const upwardsFrom = (folder: string): string[] =>
  folder === dirname(folder) ? [folder] : [folder, ...upwardsFrom(dirname(folder))];

export function packageManagerOf(project: string): PackageManager {
  const found = upwardsFrom(project).flatMap((folder) =>
    Object.entries(LOCK_FILES).filter(([name]) => existsSync(join(folder, name))),
  );
  return found[0]?.[1] ?? "npm";
}

/** One that the project can use, and that checks no types at each command. docs/performance.md has the times. */
export function chooseRuntime(given: Runtime | undefined, manager: PackageManager, isModule: boolean): Runtime {
  if (given === "sucrase" && isModule)
    throw new UsageError('sucrase cannot load ES modules, and package.json has "type": "module". Use --runtime tsx.');
  return given ?? (manager === "bun" ? "bun" : isModule ? "tsx" : "sucrase");
}

/** `runtime` in Pulumi.yaml. */
export function runtimeSetting(runtime: Runtime, isModule: boolean): unknown {
  if (runtime === "bun" || runtime === "ts-node") return runtime === "bun" ? "bun" : "nodejs";
  const loader =
    runtime === "sucrase" ? "--require sucrase/register/ts" : isModule ? "--import tsx" : "--require tsx/cjs";
  return { name: "nodejs", options: { typescript: false, nodeargs: `--require pulumi-proxmox/quick-start ${loader}` } };
}

/** pnpm shows a project only the packages that it names, and takes no heed of the Node.js version that they need. */
export function packagesFor(runtime: Runtime, isModule: boolean) {
  const needsOlder = runtime !== "bun" && parseInt(process.versions.node) < 22;
  return {
    dependencies: {
      "@pulumi/pulumi": needsOlder ? ">=3.142.0 <3.249.0" : runtime === "bun" ? "^3.226.0" : "^3.142.0",
      ...(runtime === "sucrase" && { sucrase: "^3" }),
      ...(runtime === "tsx" && { tsx: "^4" }),
    },
    devDependencies: {
      "@types/node": "^20",
      // The ts-node that Pulumi brings along is too old for ES modules.
      ...(runtime === "ts-node" && isModule && { "ts-node": "^10" }),
      typescript: "^5",
    },
  };
}
