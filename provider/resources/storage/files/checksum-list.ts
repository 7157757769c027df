import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import type { Pve } from "../../../pve";
import { InputProblem } from "../placement";
import { fetchToFile, shownUrl } from "../transfer/fetch";
import { withScratchFolder } from "../transfer/payload";
import { type Checksum, parseChecksum } from "./checksum";

const LARGEST_LIST = 16 * 1024 ** 2;

/** The strongest checksum of a file in the output of `sha256sum` and its kin, in GNU's or BSD's form, signed or not. */
export function checksumIn(list: string, name: string): Checksum | undefined {
  const lines = list.split("\n").map((line) => line.trim());
  const entries = lines.flatMap((line) => {
    const { digest, file } =
      (
        /^(?<digest>[\da-f]{32,})(\s+\*?(?<file>.+))?$/i.exec(line) ??
        /^(MD5|SHA2?-?\d+) ?\((?<file>.+)\) ?= ?(?<digest>[\da-f]+)$/i.exec(line)
      )?.groups ?? {};
    const checksum = parseChecksum(digest);
    return checksum ? [{ checksum, file }] : [];
  });
  const named = entries.filter(({ file = "" }) => file.replace(/^\.\//, "") === name);
  const inFolders = entries.filter(({ file = "" }) => posix.basename(file) === name);
  // A list for one file may leave its name out.
  const bare = entries.length === 1 ? entries.filter(({ file = "-" }) => file === "-") : [];
  const fitting = named.length > 0 ? named : inFolders.length === 1 ? inFolders : bare;
  return fitting.map(({ checksum }) => checksum).sort((a, b) => b.digest.length - a.digest.length)[0];
}

/** Fetched by this machine, as PVE hands out no file's content. */
export function fetchChecksum(
  pve: Pve,
  listUrl: string,
  name: string,
  verifyCertificates?: boolean,
): Promise<Checksum> {
  return withScratchFolder(async (scratch) => {
    const path = join(scratch, "list");
    const { size } = await fetchToFile(pve, listUrl, path, verifyCertificates).catch((error: Error) => {
      throw pve.signal.aborted ? error : new InputProblem("checksumUrl", `is unusable. ${error.message}`);
    });
    const checksum = size <= LARGEST_LIST ? checksumIn(await readFile(path, "utf8"), name) : undefined;
    if (checksum) return checksum;
    throw new InputProblem(
      "checksumUrl",
      `has no line for ${name}: see ${shownUrl(listUrl)}. Give the list that was published with the file, or a checksum.`,
    );
  });
}
