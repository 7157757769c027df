import { existsSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { type Document, isMap, isScalar, parseDocument } from "yaml";
import { parseEndpoint } from "../../pve";
import { UsageError, UserError } from "../command";
import { type NewFile, readIfExists } from "../files";
import { stackFilesIn } from "../stack-command";
import type { Terminal } from "../terminal";
import type { Connection } from "./connection";
import { installedIn, LAUNCHER_FOLDER, launcherFiles } from "./launcher";

/** A YAML file that is written back with its comments and line endings. */
interface Settings {
  path: string;
  document: Document;
  original?: string;
  changed: boolean;
}

export interface Project {
  folder: string;
  isNew: boolean;
  settings: Settings;
}

async function readSettings(path: string): Promise<Settings> {
  const original = await readIfExists(path);
  const document = parseDocument((original ?? "").replaceAll("\r\n", "\n"));
  const [error] = document.errors;
  if (error) throw new UserError(`Mend ${path} first. ${error.message}`);
  if (document.contents && !isMap(document.contents)) throw new UserError(`Mend ${path} first: it must be a YAML map.`);
  return { path, document, original, changed: false };
}

function valueAt({ document }: Settings, ...path: string[]): unknown {
  return path.reduce((value: unknown, key) => (value as Record<string, unknown> | null)?.[key], document.toJS());
}

/** Sets `section.key`, or adds to the list there. YAML reads a key with nothing under it as a null. */
function edit(settings: Settings, path: [section: string, key: string], value: unknown, { append = false } = {}): void {
  const { document } = settings;
  if (isScalar(document.get(path[0], true))) document.set(path[0], document.createNode({}));
  if (append && Array.isArray(valueAt(settings, ...path))) document.addIn(path, document.createNode(value));
  else document.setIn(path, document.createNode(append ? [value] : value));
  settings.changed = true;
}

function asFile({ path, document, original, changed }: Settings, onlyAdds: boolean): NewFile {
  if (!changed && original !== undefined) return { path, content: original };
  const text = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  return { path, content: original?.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text, onlyAdds };
}

/** `runtime` is for a project that is new. */
export async function openProject(folder: string, runtime: unknown): Promise<Project> {
  if (existsSync(join(folder, "Pulumi.json"))) {
    throw new UserError(
      "This command edits only YAML projects. Rename Pulumi.json to Pulumi.yaml, and its stacks' files likewise.",
    );
  }
  const name = ["Pulumi.yaml", "Pulumi.yml"].find((each) => existsSync(join(folder, each)));
  const settings = await readSettings(join(folder, name ?? "Pulumi.yaml"));
  if (!name) {
    settings.document.set(
      "name",
      basename(folder)
        .replace(/[^\w.-]+/g, "-")
        .replace(/^-|-$/g, "") || "proxmox",
    );
    settings.document.set("runtime", settings.document.createNode(runtime));
    // `npm init` names an index.js in package.json.
    settings.document.set("main", "index.ts");
  }
  return { folder, isNew: !name, settings };
}

/** Pulumi.yaml with an entry for the plugin, and the scripts that a new entry points at. */
export function projectFiles({ folder, settings }: Project, terminal: Terminal): NewFile[] {
  const providers = valueAt(settings, "plugins", "providers");
  const isListed =
    Array.isArray(providers) && providers.some((entry: { name?: string } | null) => entry?.name === "proxmox");
  if (isListed) return [asFile(settings, true)];

  const runtime = valueAt(settings, "runtime", "name") ?? valueAt(settings, "runtime");
  const isNode = runtime === "nodejs" || runtime === "bun";
  const isInstalled = installedIn(folder) !== undefined;
  if (!isInstalled) {
    const remedy = isNode ? "npm install, and its tarball or git URL" : "pulumi plugin install, and its archive";
    terminal.warn(`The plugin is not installed in this project. If you have not yet, install it with ${remedy}.`);
  }
  if (!isInstalled && !isNode) return [asFile(settings, true)];
  edit(settings, ["plugins", "providers"], { name: "proxmox", path: LAUNCHER_FOLDER }, { append: true });
  return [asFile(settings, true), ...launcherFiles(folder, { withBun: runtime === "bun" })];
}

function stackFolder({ folder, settings }: Project): string {
  const configured = valueAt(settings, "stackConfigDir");
  return typeof configured === "string" ? join(folder, configured) : folder;
}

export async function chooseStack(project: Project, terminal: Terminal, given?: string): Promise<string> {
  const folder = stackFolder(project);
  const stacks = (existsSync(folder) ? stackFilesIn(folder) : []).map(({ stack }) => stack);
  if (given === undefined && stacks.length <= 1) return stacks[0] ?? "dev";
  if (given === undefined && !terminal.interactive) {
    throw new UsageError(`The project has several stacks (${stacks.join(", ")}). Choose one with --stack.`);
  }
  const stack = given ?? (await terminal.ask(`Stack to configure (${stacks.join(", ")}):`));
  if (!/^(\w[\w.-]*\/){0,2}\w[\w.-]*$/.test(stack)) {
    throw new UsageError(`"${stack}" is not a stack's name. Use letters, digits, hyphens, underscores and dots.`);
  }
  return stack;
}

function readStack(project: Project, stack: string): Promise<Settings> {
  return readSettings(join(stackFolder(project), `Pulumi.${basename(stack)}${extname(project.settings.path)}`));
}

export async function stackFile(
  project: Project,
  stack: string,
  { endpoint, fingerprint }: Connection,
): Promise<NewFile> {
  const settings = await readStack(project, stack);
  const stored = valueAt(settings, "config", "proxmox:endpoint");
  const keepsEndpoint = isEndpoint(stored, endpoint);
  if (!keepsEndpoint) edit(settings, ["config", "proxmox:endpoint"], endpoint);

  const pins = valueAt(settings, "config", "proxmox:fingerprints") ?? [];
  const needsPin = fingerprint !== undefined && !JSON.stringify(pins).toUpperCase().includes(fingerprint);
  if (needsPin) edit(settings, ["config", "proxmox:fingerprints"], fingerprint, { append: true });
  return asFile(settings, (stored === undefined || keepsEndpoint) && (!needsPin || Array.isArray(pins)));
}

function isEndpoint(stored: unknown, endpoint: string): boolean {
  try {
    return typeof stored === "string" && parseEndpoint(stored).url === endpoint;
  } catch {
    return false;
  }
}

export async function holdsToken(project: Project, stack: string): Promise<boolean> {
  return valueAt(await readStack(project, stack), "config", "proxmox:apiToken") !== undefined;
}
