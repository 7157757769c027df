import { existsSync } from "node:fs";
import { join } from "node:path";
import type { GuestEntry, Pve } from "../../pve";
import { UserError } from "../command";
import type { NewFile } from "../files";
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

/** The program, and the settings for TypeScript. The user's own tsconfig.json and .gitignore stay. */
export function programFiles(folder: string, program: string): NewFile[] {
  const compilerOptions = {
    strict: true,
    target: "es2022",
    module: "nodenext",
    moduleResolution: "nodenext",
    skipLibCheck: true,
  };
  const defaults = [
    { path: join(folder, "tsconfig.json"), content: `${JSON.stringify({ compilerOptions }, null, 2)}\n` },
    { path: join(folder, ".gitignore"), content: "node_modules\n" },
  ];
  return [{ path: join(folder, "index.ts"), content: program }, ...defaults.filter(({ path }) => !existsSync(path))];
}
