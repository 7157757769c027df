import { existsSync } from "node:fs";
import { join } from "node:path";
import type { GuestEntry, Pve } from "../../pve";
import { UserError } from "../command";
import { type NewFile, readIfExists } from "../files";
import type { Terminal } from "../terminal";

export interface Template {
  vmid: number;
  /** Absent if the name would not pick this guest alone. */
  name?: string;
}

export async function pickTemplate(pve: Pve, terminal: Terminal, given?: string): Promise<Template | undefined> {
  const guests = await pve.guests();
  const templates = guests.filter(({ type, template }) => type === "qemu" && template).sort((a, b) => a.vmid - b.vmid);
  const list = templates.map(({ vmid, name = "", node }) => `\n  ${vmid}  ${name}  (on ${node})`).join("");
  const [first] = templates;
  if (!first) {
    const none = `${pve.principal} sees no VM template. It needs VM.Audit on one, also as a token with separate privileges.`;
    if (given !== undefined) throw new UserError(none);
    terminal.warn(`${none} The first program only reads the cluster's version.`);
    return undefined;
  }

  const asks = given === undefined && templates.length > 1 && terminal.interactive;
  if (asks) terminal.note(`Templates:${list}`);
  const wanted = (asks ? await terminal.ask(`Template to clone [${first.vmid}]:`) : given) || String(first.vmid);
  const named = (name?: string): GuestEntry[] => templates.filter((each) => each.name === name);
  const [chosen, rival] = /^\d+$/.test(wanted)
    ? templates.filter(({ vmid }) => vmid === Number(wanted))
    : named(wanted);
  if (!chosen || rival) {
    throw new UserError(
      `"${wanted}" fits ${rival ? "several templates" : "no template"}. Give one of these VMIDs:${list}`,
    );
  }
  const isUnique = guests.filter(({ name }) => name === chosen.name).length === 1;
  return { vmid: chosen.vmid, name: isUnique ? chosen.name : undefined };
}

export function firstProgram(template?: Template): string {
  const header = 'import * as proxmox from "pulumi-proxmox";\n';
  if (!template) return `${header}\nexport const version = proxmox.getVersionOutput().version;\n`;
  return `${header}
// Whatever is not declared here comes from the template.
const vm = new proxmox.VirtualMachine("first", {
  clone: { ${template.name ? `name: ${JSON.stringify(template.name)}` : `vmId: ${template.vmid}`} },
  cpu: { cores: 2 },
  memory: { size: "2G" },
});

export const vmId = vm.vmId;
`;
}

interface Manifest {
  type?: string;
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
}

const asJson = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

/** The program, and what TypeScript needs to run it. The user's own tsconfig.json and .gitignore stay. */
export async function programFiles(folder: string, program: string): Promise<NewFile[]> {
  const manifestPath = join(folder, "package.json");
  const manifest = parseManifest(manifestPath, (await readIfExists(manifestPath)) ?? '{ "private": true }');
  const isModule = manifest.type === "module";
  const present = { ...manifest.dependencies, ...manifest.devDependencies };
  // The ts-node that Pulumi brings along is too old for ES modules.
  const needed = { "@types/node": "^20", ...(isModule && { "ts-node": "^10" }), typescript: "^5" };
  const missing = Object.entries(needed).filter(([name]) => !(name in present));
  const devDependencies = { ...manifest.devDependencies, ...Object.fromEntries(missing) };
  const compilerOptions = {
    strict: true,
    target: "es2022",
    module: "nodenext",
    moduleResolution: "nodenext",
    skipLibCheck: true,
  };
  const defaults = [
    { path: join(folder, "tsconfig.json"), content: asJson({ compilerOptions }) },
    { path: join(folder, ".gitignore"), content: "node_modules\n" },
  ];
  return [
    { path: join(folder, "index.ts"), content: program },
    ...(missing.length > 0
      ? [{ path: manifestPath, content: asJson({ ...manifest, devDependencies }), onlyAdds: true }]
      : []),
    ...defaults.filter(({ path }) => !existsSync(path)),
  ];
}

function parseManifest(path: string, text: string): Manifest {
  try {
    return { ...(JSON.parse(text.replace(/^\uFEFF/, "")) as Manifest) };
  } catch (error) {
    throw new UserError(`Mend ${path} first. ${(error as Error).message}`);
  }
}
