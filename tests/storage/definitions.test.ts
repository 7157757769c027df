import { storagesOf, volumesOf } from "../../simulator/storage";
import { startTestSimulator, useSimulator } from "../support/simulator";
import { Stack, declare } from "../support/stack";
import { stored } from "./web";

const sim = useSimulator();
let stack: Stack;
beforeEach(() => void (stack = new Stack(sim())));

const media = (inputs = {}) => ({ media: declare("storage:Directory", { path: "/srv/media", ...inputs }) });
const pbs = (inputs = {}) => ({
  pbs: declare("storage:BackupServer", { server: "pbs.example.com", datastore: "main", ...inputs }),
});

test("a directory is created with its name as its id, even if the reply is lost", async () => {
  sim().faults.inject({ kind: "lost-after", match: /^POST \/storage/ });
  await stack.up(media({ path: "/srv/media/" }));
  expect(stack.state.media.id).toBe("media");
  expect((await sim().api.get("/storage/media")).path).toBe("/srv/media");
});

test("a directory that was created stays in state when reading it back fails, and is not replaced", async () => {
  const isMade = () => stack.writes().includes("POST /storage");
  sim().faults.inject({ kind: "500", match: ({ method }) => method === "GET" && isMade(), times: Infinity });
  await expect(stack.apply(media({ path: "/srv/media" }))).rejects.toThrow("is in the stack's state");
  sim().faults.clear();
  expect((await stack.up()).steps).toMatchObject({ media: { op: "update" } });
});

test("managing local leaves its retention alone, and destroying leaves local", async () => {
  await sim().api.put("/storage/local", { "prune-backups": "keep-all=1" });
  await stack.import("storage:Directory", "local", "local");
  await stack.up({ local: declare("storage:Directory", { path: "/var/lib/vz", content: ["iso", "backup"] }) });
  await stack.destroy();
  expect(await sim().api.get("/storage/local")).toMatchObject({ "prune-backups": "keep-all=1", content: "iso,backup" });
});

test("a retention rule takes the place of keep-all", async () => {
  await stack.up(media({ retention: { keepAll: true } }));
  await stack.up(media({ retention: { keepDaily: 7 } }));
  expect((await sim().api.get("/storage/media"))["prune-backups"]).toBe("keep-daily=7");
});

test("a deleted definition leaves its volumes for the next one", async () => {
  await stack.up(media());
  const { volid, data } = await volumesOf(sim().cluster).allocate("pve1", { storage: "media", owner: 100, size: 512 });
  await stack.destroy();
  await stack.up(media());
  expect(stored(sim(), volid)).toBe(data);
});

test("many definitions change at once, with one write each", async () => {
  const program = (content: string[]) =>
    Object.fromEntries(
      Array.from({ length: 10 }, (_, n) => [`dir${n}`, declare("storage:Directory", { path: `/srv/${n}`, content })]),
    );
  await stack.apply(program(["iso"]));
  await stack.apply(program(["backup"]));
  expect(stack.writes()).toHaveLength(20);
  expect(
    storagesOf(sim().cluster)
      .all()
      .filter(({ content }) => content.join() === "backup"),
  ).toHaveLength(10);
});

test("a storage of another type is not taken for ours", () =>
  expect(stack.import("storage:Nfs", "data", "data")).rejects.toThrow("import it as a storage.Directory"));

test("a generated encryption key is a secret output, and is not deleted while backups need it", async () => {
  await stack.up(pbs({ encryptionKey: "autogen" }));
  const key = storagesOf(sim().cluster).get("pbs").secrets["encryption-key"];
  expect(stack.outputs("pbs").generatedKey).toBe(key);
  expect(stack.plainState()).not.toContain(JSON.parse(key).data);

  volumesOf(sim().cluster).add("pve1", "pbs:backup/vm/100/2026-01-01T00:00:00Z", { size: 1 });
  await expect(stack.destroy()).rejects.toThrow("would delete the key of its backups");
  expect((await stack.up(pbs({ encryptionKey: key }))).preview.warnings.join()).toContain("Keep a copy of that key");
  await stack.destroy();
  expect(storagesOf(sim().cluster).find("pbs")).toBeUndefined();
});

test("a volume group on an iSCSI volume warns that PVE may format it", async () => {
  const { warnings } = await stack.preview({
    san: declare("storage:Lvm", { volumeGroup: "san", base: "array:0.0.0.scsi-1" }),
  });
  expect(warnings.join()).toContain("whatever else is on it is lost");
});

test.each([
  ["LvmThin", { volumeGroup: "pve", thinPool: "data", content: ["images", "iso"] }, /content.*iso/],
  ["Directory", { path: "/srv/a", content: [] }, /content must be one or more of/],
  ["Directory", { path: "/srv/a b" }, /path must be an absolute path/],
  ["Directory", { path: "/srv/a", retention: { keepAll: true, keepLast: 2 } }, /excludes the other rules/],
  [
    "BackupServer",
    { server: "pbs.example.com", datastore: "main", encryptionKey: "hunter2" },
    /encryptionKey must be "autogen", or/,
  ],
])("the preview refuses a %s with %j", (kind, inputs, message) =>
  expect(stack.preview({ bad: declare(`storage:${kind}`, inputs) })).rejects.toThrow(message),
);

test("PVE 8 refuses in the preview what needs PVE 9", async () => {
  const old = await startTestSimulator({ pve: 8 });
  try {
    await expect(new Stack(old).preview(media({ snapshotAsVolumeChain: true }))).rejects.toThrow("needs PVE 9.0");
    await expect(
      new Stack(old).preview({ app: declare("storage:OciImage", { reference: "nginx:1" }) }),
    ).rejects.toThrow("needs PVE 9.1");
  } finally {
    await old.stop();
  }
});
