import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { transformSync } from "esbuild";
import { executableFolder } from "../package/release";
import { inRoot, root } from "../paths";
import { thisMachine } from "../toolchain/bun";

/** Copies a project without what running it by hand leaves behind, such as a stack's settings for a real cluster. */
export function copyProject(source: string, folder: string): void {
  const leftOver = /^(node_modules|venv|target|package-lock\.json|Pulumi\..+\.yaml)$/;
  cpSync(source, folder, { recursive: true, filter: (path) => !leftOver.test(basename(path)) });
}

/** Lays out node_modules as `npm install` would, with links into the checkout. `ENGINE_PLUGIN=executable` swaps the plugin. */
export function linkPackages(folder: string): void {
  const targets = {
    ".bin": process.env.ENGINE_PLUGIN === "executable" ? executableFolder(thisMachine) : inRoot("bin"),
    "pulumi-proxmox": root,
    "@pulumi/pulumi": inRoot("node_modules/@pulumi/pulumi"),
    sucrase: inRoot("node_modules/sucrase"),
    "@types/node": inRoot("node_modules/@types/node"),
  };
  for (const [name, target] of Object.entries(targets)) {
    const link = join(folder, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(target, link);
  }
}

/** Writes a project that runs index.js, which spares every command the loading of TypeScript. */
export function writeTranspiledProject(folder: string, name: string): void {
  const settings = {
    name,
    runtime: { name: "nodejs", options: { typescript: false } },
    plugins: { providers: [{ name: "proxmox", path: "./node_modules/.bin" }] },
  };
  writeFileSync(join(folder, "Pulumi.yaml"), JSON.stringify(settings));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ name, main: "index.js" }));
}

const imports = { pulumi: "@pulumi/pulumi", proxmox: "pulumi-proxmox" };

/** `pulumi` and `proxmox` are imported unless the program does so itself. */
export function writeTranspiledProgram(folder: string, program: string): void {
  const header = Object.entries(imports)
    .filter(([name]) => !program.includes(`import * as ${name} `))
    .map(([name, source]) => `import * as ${name} from "${source}";`);
  const { code } = transformSync([...header, program].join(""), { loader: "ts", format: "cjs", target: "node20" });
  writeFileSync(join(folder, "index.js"), code);
}
