/*
 * `pulumi-proxmox/quick-start`, for `--require` in a project's nodeargs. Importing @pulumi/pulumi loads TypeScript and
 * npm's resolver, though only a program that serializes functions needs them. This puts both off until then.
 */
import { Module, createRequire } from "node:module";
import { join } from "node:path";

type Exports = Record<PropertyKey, (...args: unknown[]) => unknown>;

/** The modules that load them, with the functions that Pulumi's index takes from each. */
const DEFERRED = {
  "@pulumi/pulumi/runtime/closure/serializeClosure": ["serializeFunction", "serializeFunctionAsync"],
  "@pulumi/pulumi/runtime/closure/codePaths": ["computeCodePaths"],
};

const inProject = createRequire(join(process.cwd(), "index.js"));

/** Any other use of the module loads it at once, so a release of Pulumi that differs only loses the time again. */
function defer(path: string, functions: readonly PropertyKey[]): void {
  const standIn = Object.assign(new Module(path), { filename: path, loaded: true });
  const real = (): Exports => {
    if (inProject.cache[path] === standIn) delete inProject.cache[path];
    return inProject(path) as Exports;
  };
  standIn.exports = new Proxy(
    {},
    { get: (_, name) => (functions.includes(name) ? (...args: unknown[]) => real()[name]?.(...args) : real()[name]) },
  );
  inProject.cache[path] ??= standIn;
}

for (const [name, functions] of Object.entries(DEFERRED)) {
  try {
    defer(inProject.resolve(name), functions);
  } catch {
    // This release of Pulumi has no such module.
  }
}
