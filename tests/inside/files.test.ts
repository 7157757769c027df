import { randomBytes } from "node:crypto";
import { truncateSync, writeFileSync } from "node:fs";
import { digest, useFolder } from "../storage/web";
import { secret, useStack } from "../support/stack";
import { file, osOf, runningGuest } from "./support";

const use = useStack();
const inFolder = useFolder();

function fileAsset(content: Buffer) {
  writeFileSync(inFolder("asset"), content);
  const kind = { "4dabf18193072939515e22adb298388d": "c44067f5952c0a294b673a41bacd8c17" };
  return { ...kind, hash: digest(content), path: inFolder("asset") };
}

describe.each(["qemu", "lxc"])("in a %s guest", (type) => {
  const disk = () => osOf(use().sim).disk;
  beforeEach(async () => void (use().stack.config.ssh = (await runningGuest(use().sim, type))?.settings));

  test("a large binary file arrives intact, and leaves no part behind", async () => {
    const content = randomBytes(type === "qemu" ? 20_000_000 : 3_000_000);
    const before = [...disk().files.keys()];
    await use().stack.up({ blob: file({ path: "/opt/blob", source: fileAsset(content) }) });
    expect(digest(disk().files.get("/opt/blob").content)).toBe(digest(content));
    expect([...disk().files.keys()]).toEqual([...before, "/opt/blob"]);
  });

  test("a file that the stack did not make is replaced only under overwrite, and keeps its mode", async () => {
    const { stack } = use();
    disk().write("/etc/app.conf", "theirs", { mode: "640" });
    await expect(stack.apply({ conf: file({ text: "ours" }) })).rejects.toThrow("Set overwrite: true");
    expect([disk().text("/etc/app.conf"), stack.state]).toEqual(["theirs", {}]);
    await stack.up({ conf: file({ text: "ours", overwrite: true }) });
    expect([disk().text("/etc/app.conf"), stack.outputs("conf").mode]).toEqual(["ours", "0640"]);
  });

  test("a refresh takes a stopped guest's file to be as it was", async () => {
    const { sim, stack } = use();
    await stack.up({ conf: file({ text: secret("hunter2") }) });
    expect(stack.plainState()).not.toMatch(new RegExp(`hunter2|${digest("hunter2")}`));
    await sim.api.post(`/nodes/pve1/${type}/100/status/stop`);
    expect((await stack.refresh()).steps).toEqual({});
  });

  test("an imported file can change its mode and keep its content", async () => {
    const { stack } = use();
    disk().write("/etc/app.conf", "theirs");
    const { inputs } = await stack.import("guest:File", "conf", "100:/etc/app.conf");
    await stack.up({ conf: file({ ...inputs, mode: "0600", owner: "33:0" }) });
    expect(disk().files.get("/etc/app.conf")).toMatchObject({ content: Buffer.from("theirs"), mode: "0600" });
  });

  test("getFile gives text, and says what is wrong otherwise", async () => {
    const get = (path) => use().stack.invoke("guest:getFile", { vmId: 100, path });
    disk().write("/text", "grüß ✓\n");
    disk().write("/empty", "");
    disk().write("/binary", Buffer.from([0xff, 0xfe]));
    expect([await get("/text"), await get("/empty")]).toEqual([{ text: "grüß ✓\n" }, { text: "" }]);
    await expect(get("/binary")).rejects.toThrow("is not UTF-8");
    await expect(get("/missing")).rejects.toThrow("has no file /missing");
  });
});

test("a file over the limit is refused in the preview", async () => {
  const source = fileAsset(Buffer.alloc(0));
  truncateSync(source.path, 65 * 2 ** 20);
  await expect(use().stack.preview({ blob: file({ source }) })).rejects.toThrow("more than the 64M");
});

test.each([
  [{ text: "", path: "etc/motd" }, "absolute path"],
  [{ text: "", mode: "rw" }, "octal digits"],
  [{ text: "", owner: "--reference=/" }, "a user, or a user and a group"],
  [{}, "needs text or source"],
])("%j is refused", (inputs, message) => expect(use().stack.preview({ conf: file(inputs) })).rejects.toThrow(message));
