import { join } from "node:path";
import { UserError } from "../command";
import { type NewFile, readIfExists } from "../files";

type Section = "dependencies" | "devDependencies" | "scripts";
type Additions = Partial<Record<Section, Record<string, string>>>;

/** A project's package.json. */
export interface Manifest {
  path: string;
  original?: string;
  values: Additions & { type?: string };
}

export async function readManifest(folder: string): Promise<Manifest> {
  const path = join(folder, "package.json");
  const original = await readIfExists(path);
  try {
    const parsed: unknown = JSON.parse(original?.replace(/^\uFEFF/, "") ?? '{ "private": true }');
    return { path, original, values: { ...(parsed as object) } };
  } catch (error) {
    throw new UserError(`Mend ${path} first. ${(error as Error).message}`);
  }
}

export const hasPackage = ({ values }: Manifest, name: string): boolean =>
  name in { ...values.dependencies, ...values.devDependencies };

/** The file with whatever it lacks of the additions, in its own indentation and line endings. None if it lacks nothing. */
export function withAdditions(manifest: Manifest, additions: Additions): NewFile[] {
  const { path, original = "", values } = manifest;
  const changed = (Object.keys(additions) as Section[]).flatMap((section) => {
    const missing = Object.entries(additions[section] ?? {}).filter(([name]) =>
      section === "scripts" ? !values.scripts?.[name] : !hasPackage(manifest, name),
    );
    return missing.length > 0 ? [[section, { ...values[section], ...Object.fromEntries(missing) }] as const] : [];
  });
  if (changed.length === 0) return [];
  const indentation = /^[ \t]+(?=")/m.exec(original)?.[0] ?? 2;
  const text = `${JSON.stringify({ ...values, ...Object.fromEntries(changed) }, null, indentation)}\n`;
  return [{ path, content: original.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text, onlyAdds: true }];
}
