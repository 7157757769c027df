import { gzipSync } from "node:zlib";
import { checksumIn } from "../../provider/resources/storage/files/checksum-list";
import { serveSsh } from "../../simulator/ssh";
import { declare, useStack } from "../support/stack";
import { digest, packed, qcow2Image, rawImage, stored, useWeb, volumeIds } from "./web";

const use = useStack();
const web = useWeb();
const image = (inputs) => ({ image: declare("storage:Download", { node: "pve1", storage: "local", ...inputs }) });
const [a, b] = [digest("a"), digest("b")];

test.each([
  `${b}  other.img\n${a}  disk 1.img\n`,
  `\uFEFF${a.toUpperCase()} *disk 1.img\r\n${b} *disk 1.img.manifest\r\n`,
  `${digest("a", "md5")}  ./disk 1.img\n${a}  ./disk 1.img`,
  `-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n# disk 1.img: 1 bytes\nSHA256 (disk 1.img) = ${a}\n`,
  `${a}  /builds/out/disk 1.img`,
  `${a}\n`,
])("the file's checksum is found in %j", (list) => expect(checksumIn(list, "disk 1.img")?.digest).toBe(a));

test.each([`${a}  other.img`, `${a}  x/disk.img\n${b}  y/disk.img`, "<html>"])("%j has none", (list) =>
  expect(checksumIn(list, "disk.img")).toBeUndefined(),
);

test("checksumUrl guards a download, and a list without the file is refused before the old one goes", async () => {
  const { sim, stack } = use();
  const [one, two] = [qcow2Image("one"), qcow2Image("two")];
  const checksumUrl = web.serve("SHA512SUMS", `${digest(one, "sha512")}  1.qcow2\n${digest(one, "sha512")}  2.qcow2\n`);
  await stack.up(image({ url: web.serve("1.qcow2", one), checksumUrl }));
  await expect(stack.preview(image({ url: web.serve("3.qcow2", two), checksumUrl }))).rejects.toThrow(
    "no line for 3.qcow2",
  );
  expect(stored(sim, "local:import/image.qcow2").id).toBe(digest(one));
  await expect(stack.apply(image({ url: web.serve("2.qcow2", two), checksumUrl }))).rejects.toThrow(
    "nothing was stored",
  );
});

test("revision changes with the content alone, and is unknown in the preview of that", async () => {
  const { stack } = use();
  const program = (label, mirror, text) => ({
    ...image({ url: web.serve(`${mirror}.qcow2`, qcow2Image(label)), checksum: digest(qcow2Image(label)) }),
    seed: declare("storage:File", { node: "pve1", storage: "local", content: "iso", text }),
  });
  const revisions = (run) => ["image", "seed"].map((name) => run.outputs(name).revision);
  const first = revisions(await stack.up(program("one", "a", "one")));
  expect(revisions(await stack.up(program("one", "b", "one")))).toEqual(first);
  const changed = await stack.up(program("two", "b", "two"));
  for (const revision of revisions(changed.preview)) expect(String(revision)).not.toMatch(/^[\da-f]{16}$/);
  expect(new Set([...first, ...revisions(changed)]).size).toBe(4);
});

test.each([
  ["disk.img.xz", packed("xz"), "image.raw", rawImage],
  ["disk.raw.zst", packed("zst"), "image.raw", rawImage],
  ["disk.img.gz", gzipSync(qcow2Image()), "image.qcow2", qcow2Image()],
])("with an SSH login, the node fetches and unpacks %s", async (name, served, storedAs, content) => {
  const { sim, stack } = use();
  const before = volumeIds(sim);
  stack.config.ssh = (await serveSsh(sim.cluster)).settings;
  await stack.up(image({ url: web.serve(name, served), checksum: digest(served) }));
  expect(stored(sim, `local:import/${storedAs}`).id).toBe(digest(content));
  expect(volumeIds(sim)).toEqual([...before, `pve1/local:import/${storedAs}`].sort());
  expect([web.requests, stack.writes().filter((line) => line.endsWith("/upload"))]).toEqual([[`GET /${name}`], []]);
});

test("a damaged image leaves nothing on the node", async () => {
  const { sim, stack } = use();
  const before = volumeIds(sim);
  stack.config.ssh = (await serveSsh(sim.cluster)).settings;
  await expect(stack.apply(image({ url: web.serve("disk.img.gz", "not gzip") }))).rejects.toThrow("Cannot unpack");
  expect(volumeIds(sim)).toEqual(before);
});
