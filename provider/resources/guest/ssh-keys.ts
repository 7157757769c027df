import type { ValueType } from "../../fields";

const KEY = /(?:^|\s)((?:ssh|ecdsa|sk)-[\w@.-]+)\s+([A-Za-z0-9+/]+={0,2})(?:\s|$)/;

/** The lines of an authorized_keys file, with their numbers; without comments, and whatever editor saved it. */
function numberedKeys(file: string): [number, string][] {
  const lines = file.split(/\r\n?|\n/).map((line) =>
    line
      .replace(/[\u00a0\u202f]/g, " ")
      .replace(/[\u200b\ufeff]/g, "")
      .trim(),
  );
  return lines
    .map((line, index): [number, string] => [index + 1, line])
    .filter(([, line]) => line !== "" && !line.startsWith("#"));
}

export const keysIn = (file: string): string[] => [...new Set(numberedKeys(file).map(([, line]) => line))];

/** A key is a run of fields, each led by its length; the first is its type. A key that was cut short fails this. */
function isWholeKey(line: string): boolean {
  const [, type = "", encoded = ""] = KEY.exec(line) ?? [];
  const blob = Buffer.from(encoded, "base64");
  if (blob.length < 4 || blob.toString("latin1", 4, 4 + blob.readUInt32BE(0)) !== type) return false;
  // A certificate also holds numbers of a fixed width.
  if (type.includes("-cert-")) return true;
  let [offset, count] = [0, 0];
  for (; offset + 4 <= blob.length; count++) offset += 4 + blob.readUInt32BE(offset);
  return offset === blob.length && count > 1;
}

function problem(file: string): string | undefined {
  if (/PRIVATE KEY|^PuTTY-User-Key-File/m.test(file))
    return "holds a private key. Give the public one, from the .pub file.";
  if (file.includes("\0")) return "was saved as UTF-16. Save the file as UTF-8.";
  if (file.includes("BEGIN SSH2 PUBLIC KEY")) return 'is in PuTTY\'s format. Convert it with "ssh-keygen -i -f FILE".';
  const broken = numberedKeys(file)
    .filter(([, line]) => !isWholeKey(line))
    .map(([number]) => number);
  if (broken.length === 0) return undefined;
  return `has no whole public key on line ${broken.join(", ")}. It takes the text of the file, not its path: one "ssh-ed25519 AAAA… comment" to a line.`;
}

/** The text of an authorized_keys file, as PVE takes it for a container. */
export const authorizedKeys: ValueType<string> = {
  shape: { kind: "string" },
  expected: "the text of an authorized_keys file (join a list with line breaks)",
  problem,
  encode: (file) =>
    keysIn(file)
      .map((line) => `${line}\n`)
      .join(""),
  decode: (raw) => raw,
  canonical: (raw) => keysIn(raw).sort().join("\n"),
};
