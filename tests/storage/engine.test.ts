import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { storagesOf } from "../../simulator/storage";
import { definitionsProgram } from "./scenarios";
import { digest, packed, rawImage, stored, useWeb, volumeIds } from "./web";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { toTypeScript } from "../support/stack";
import { expectWholeBatch } from "../support/batches";

const sim = useSimulator({ nodes: 2 });
const web = useWeb();

const program = (text: string) => `
  ${toTypeScript(definitionsProgram(9, true)).replace(/^import .*$/gm, "")}
  const { File, Download, OciImage, Volume } = proxmox.storage;
  const { AssetArchive, FileAsset, StringAsset } = pulumi.asset;
  const at = { node: "pve1", storage: "local" };
  new File("path", { ...at, path: "files/a.iso" });
  new File("asset", { ...at, source: new FileAsset("files/a.iso") });
  new File("string", { ...at, content: "iso", source: new StringAsset("${text}") });
  new File("archive", { ...at, source: new AssetArchive({ motd: new StringAsset("${text}") }) });
  ${["xz", "zst", "bz2"].map((type) => `new Download("${type}", { ...at, url: "${web.serve(`disk.img.${type}`, packed(type))}" });`).join("\n")}
  new OciImage("nginx", { ...at, reference: "docker.io/library/nginx:1.29" });
  export const disk = new Volume("db", { node: "pve2", storage: "data", size: "10G" }).volumeId;
  export const found = proxmox.getFilesOutput({ ...at, name: "test.*" }).volumeIds;
  export const forImports = proxmox.getStoragesOutput({ content: "import" }).names;
`;

test("every storage resource lives under the real engine, and files follow their content", async () => {
  const before = volumeIds(sim());
  const stack = await engineStack({ connection: sim(), program: program("first") });
  mkdirSync(join(stack.folder, "files"));
  writeFileSync(join(stack.folder, "files/a.iso"), "first");
  await stack.up({ args: ["--skip-preview"] });
  expectWholeBatch(stack, "storage");
  for (const type of ["xz", "zst", "bz2"]) expect(stored(sim(), `local:import/${type}.raw`).id).toBe(digest(rawImage));
  expect(stack.plainOutputs()).toEqual({
    disk: "data:999999999/vm-999999999-db.raw",
    found: ["local:iso/test.iso"],
    forImports: ["local"],
  });
  expect(stack.stateText()).not.toContain("hunter2");
  await stack.expectEmptyPreview({ refresh: true });

  writeFileSync(join(stack.folder, "files/a.iso"), "later");
  stack.setProgram(program("later"));
  const { steps } = await stack.up({ args: ["--refresh"] });
  expect(steps.map(({ op, name }) => `${op} ${name}`).sort()).toEqual([
    "update archive",
    "update asset",
    "update path",
    "update string",
  ]);
  for (const name of ["path", "asset", "string"])
    expect(stored(sim(), `local:iso/${name}.iso`).id).toBe(digest("later"));
  expect(gunzipSync(stored(sim(), "local:vztmpl/archive.tar.gz").bytes).toString()).toContain("later");
  await stack.expectEmptyPreview();

  await stack.destroy();
  expect(volumeIds(sim())).toEqual(before);
  expect(storagesOf(sim().cluster).all()).toHaveLength(3);
});
