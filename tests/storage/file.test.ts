import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { extract } from "tar";
import { serveSsh } from "../../simulator/ssh";
import { dataOf, storagesOf, volumesOf } from "../../simulator/storage";
import { useSimulator } from "../support/simulator";
import { Stack, declare, ref, secret } from "../support/stack";
import { digest, packed, qcow2Image, rawImage, stored, useFolder, useWeb, volumeIds } from "./web";

const sim = useSimulator({ nodes: 2 });
const web = useWeb();
const inFolder = useFolder();
let stack: Stack;
beforeEach(() => void (stack = new Stack(sim())));

const SIGNATURE = "4dabf18193072939515e22adb298388d";
const asset = (fields: object) => ({
  [SIGNATURE]: "c44067f5952c0a294b673a41bacd8c17",
  hash: digest(JSON.stringify(fields)),
  ...fields,
});
const archive = (fields: object) => ({ ...asset(fields), [SIGNATURE]: "0def7320c3a5731c473e5ecbe6d01bc7" });
const media = (inputs: object) => ({ media: declare("storage:File", { node: "pve1", ...inputs }) });
const uploads = () => stack.writes().filter((line) => line.endsWith("/upload")).length;
const putByHand = (volid: string, text: string) => volumesOf(sim().cluster).add("pve1", volid, { data: dataOf(text) });

function local(name: string, content: string | Buffer) {
  writeFileSync(inFolder(name), content);
  return inFolder(name);
}

test("a local file is uploaded again when its content changes, and not when it moves", async () => {
  const { statuses } = await stack.up(media({ path: local("a.iso", "one") }));
  expect(statuses.join()).toMatch(/uploading media.iso/);
  local("a.iso", "two");
  expect((await stack.up()).steps).toEqual({ media: { op: "update", paths: ["path"] } });
  expect(stored(sim(), "local:iso/media.iso").id).toBe(digest("two"));

  renameSync(inFolder("a.iso"), inFolder("b.iso"));
  await stack.up(media({ path: inFolder("b.iso") }));
  await stack.up(media({ text: "two" }));
  expect(uploads()).toBe(2);
});

test("a source of another kind replaces a file that has no name of its own", async () => {
  await stack.up(media({ path: local("a.iso", "one") }));
  await stack.up(media({ path: local("a.qcow2", qcow2Image()) }));
  expect(volumeIds(sim()).filter((id) => id.includes("media"))).toEqual(["pve1/local:import/media.qcow2"]);
});

test.each([
  ["cloud.img", qcow2Image(), "import/media.qcow2", qcow2Image()],
  ["disk.img.zst", packed("zst"), "import/media.raw", rawImage],
  ["rootfs.tar.xz", packed("xz"), "vztmpl/media.tar.xz", packed("xz")],
  ["empty.iso", Buffer.alloc(0), "iso/media.iso", Buffer.alloc(0)],
])("%s is stored as what it is", async (name, content, volname, expected) => {
  await stack.up(media({ path: local(name, content) }));
  expect(stored(sim(), `local:${volname}`).id).toBe(digest(expected));
});

test("assets of every kind are uploaded", async () => {
  const sources = {
    text: { text: "inline" },
    file: { path: local("a.iso", "on disk") },
    remote: { uri: web.serve("a.iso", "on the web") },
  };
  const program = Object.entries(sources).map(([name, fields]) => [
    name,
    declare("storage:File", { node: "pve2", content: "iso", source: asset(fields) }),
  ]);
  await stack.up(Object.fromEntries(program));
  const contents = Object.keys(sources).map((name) => stored(sim(), `local:iso/${name}.iso`, "pve2").bytes.toString());
  expect(contents).toEqual(["inline", "on disk", "on the web"]);
});

test("an archive is packed as a container template", async () => {
  mkdirSync(inFolder("bin"));
  local("bin/app", "program");
  await stack.up(
    media({
      source: archive({ assets: { "etc/motd": asset({ text: "hello" }), usr: archive({ path: inFolder("bin") }) } }),
    }),
  );
  extract({ file: local("out.tar.gz", stored(sim(), "local:vztmpl/media.tar.gz").bytes), cwd: inFolder(), sync: true });
  expect(["etc/motd", "usr/app"].map((name) => readFileSync(inFolder(name), "utf8"))).toEqual(["hello", "program"]);
});

test("an archive's entry cannot lie outside it", async () => {
  const source = archive({ assets: { "../outside": asset({ text: "x" }) } });
  await expect(stack.apply(media({ source }))).rejects.toThrow('"../outside" lies outside it');
});

test("a stranger's file is refused by the preview, and overwritten only when told", async () => {
  putByHand("local:iso/media.iso", "theirs");
  const program = media({ text: "ours", content: "iso" });
  await expect(stack.preview(program)).rejects.toThrow("already exists on pve1");
  await expect(stack.apply(program)).rejects.toThrow("overwrite: true");
  expect(stored(sim(), "local:iso/media.iso").id).toBe(digest("theirs"));
  await stack.up(media({ text: "ours", content: "iso", overwrite: true }));
  expect(stored(sim(), "local:iso/media.iso").id).toBe(digest("ours"));
});

test("of two resources with one name, only one gets the file", async () => {
  const twin = (text: string) => declare("storage:File", { node: "pve1", name: "same.iso", text });
  await expect(stack.apply({ a: twin("a"), b: twin("b") })).rejects.toThrow("already exists");
  expect(stored(sim(), "local:iso/same.iso").id).toBe(digest(Object.keys(stack.state).join()));
});

test("a change on the node that the preview did not show stops an update", async () => {
  await stack.up(media({ text: "one", content: "iso" }));
  putByHand("local:iso/media.iso", "customised");
  await expect(stack.apply(media({ text: "two", content: "iso" }))).rejects.toThrow("was changed on the node");
  expect(stored(sim(), "local:iso/media.iso").id).toBe(digest("customised"));
});

test("a failed upload leaves nothing, and the next one succeeds", async () => {
  sim().faults.inject({ kind: "failed-task", match: /upload/ });
  await expect(stack.apply(media({ text: "one", content: "iso" }))).rejects.toThrow("uploading media.iso failed");
  expect([stack.state, stored(sim(), "local:iso/media.iso")]).toEqual([{}, undefined]);
  await stack.up();
  expect(stored(sim(), "local:iso/media.iso").id).toBe(digest("one"));
});

test("after a failed update, which costs PVE the old file, a refresh and an up bring the file back", async () => {
  await stack.up(media({ text: "one", content: "iso" }));
  sim().faults.inject({ kind: "failed-task", match: /upload/ });
  await expect(stack.apply(media({ text: "two", content: "iso" }))).rejects.toThrow("uploading media.iso failed");
  await stack.refresh();
  await stack.up();
  expect(stored(sim(), "local:iso/media.iso").id).toBe(digest("two"));
});

test("a lost reply from another node's upload does not lose the file", async () => {
  sim().faults.inject({ kind: "lost-after", match: /upload/ });
  await stack.up(media({ node: "pve2", text: "one", content: "iso" }));
  expect([uploads(), stored(sim(), "local:iso/media.iso", "pve2").id]).toEqual([1, digest("one")]);
});

test("a file is not taken for gone when its storage stops listing that content", async () => {
  await stack.up(media({ text: "one", content: "iso" }));
  await sim().api.put("/storage/local", { content: "backup" });
  expect((await stack.refresh()).steps).toEqual({});
  await sim().api.put("/storage/local", { disable: 1 });
  await expect(stack.refresh()).rejects.toThrow("is disabled");
});

test("a shared storage needs no node, and may be made by the same program", async () => {
  await stack.up({
    nas: declare("storage:Nfs", { server: "nas.example.com", export: "/pve", content: ["iso"] }),
    media: declare("storage:File", { storage: ref("nas", "name"), name: "a.iso", text: "one" }),
  });
  expect(stored(sim(), "nas:iso/a.iso", "pve2").id).toBe(digest("one"));
});

test("an imported file is left alone until the program gives it a source", async () => {
  const { inputs } = await stack.import("storage:File", "media", "pve1/local:iso/test.iso");
  expect(inputs).toEqual({ node: "pve1", storage: "local", content: "iso", name: "test.iso" });
  await stack.up(media(inputs));
  expect(uploads()).toBe(0);
  await stack.up(media({ ...inputs, text: "ours" }));
  expect(stored(sim(), "local:iso/test.iso").id).toBe(digest("ours"));
});

describe("snippets", () => {
  test("without SSH, the preview names the alternative", () =>
    expect(stack.preview(media({ text: "#cloud-config" }))).rejects.toThrow(/no SSH login[^]*cloudInit.userData/));

  test("go over SSH, stay secret, and are mended after an edit of the same length", async () => {
    const ssh = await serveSsh(sim().cluster);
    stack.config = { ssh: ssh.settings };
    storagesOf(sim().cluster).get("local").options["content-dirs"] = "snippets=scripts";
    await stack.up(media({ name: "hook-a.sh", text: secret("echo hunter2"), executable: true }));
    expect(ssh.modes.get("pve1:/var/lib/vz/scripts/hook-a.sh")).toBe(0o755);
    expect(stack.plainState()).not.toMatch(new RegExp(`hunter2|${digest("echo hunter2")}`));

    putByHand("local:snippets/hook-a.sh", "echo hunter3");
    await stack.refresh();
    await stack.apply();
    expect(stored(sim(), "local:snippets/hook-a.sh").bytes.toString()).toBe("echo hunter2");
  });
});

test.each([
  [{ path: "missing.iso" }, /missing.iso: there is no such file/],
  [{ path: __dirname, content: "iso" }, /is not a file/],
  [{ path: __filename, text: "x", content: "iso" }, /text cannot stand beside path/],
  [{ text: "x", name: "../a.iso" }, /name must be a file name/],
  [{ text: "x", name: "a.txt", content: "iso" }, /name must end in .iso or .img/],
  [{ text: "x", name: "a.iso", executable: true }, /executable is for snippets only/],
  [
    { text: "x", name: "a.iso", node: undefined },
    /node is required, as each node has its own "local". Use one of: pve1, pve2/,
  ],
])("the preview refuses %j", (inputs, message) => expect(stack.preview(media(inputs))).rejects.toThrow(message));
