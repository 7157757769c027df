import { dataOf, storagesOf, volumesOf } from "../../simulator/storage";
import type { Scenario } from "../support/scenario";
import { type Program, declare, ref } from "../support/stack";

const key = JSON.stringify({ data: "c2VjcmV0", fingerprint: "ab:cd" });

/** The least that each kind needs, then every other field. */
const definitions = (pve: number) => {
  const chains = pve === 9 ? { snapshotAsVolumeChain: true } : {};
  const limits = { bandwidthLimits: { default: 1000, clone: 1, migration: 2, move: 3, restore: 4 } };
  const retention = { keepLast: 1, keepHourly: 2, keepDaily: 3, keepWeekly: 4, keepMonthly: 5, keepYearly: 6 };
  const backups = { retention, maxProtectedBackups: 3 };
  const folders = {
    ...backups,
    createBasePath: false,
    createSubdirs: false,
    mkdir: false,
    content: ["snippets", "iso"],
  };
  const mounts = { ...folders, ...limits, contentDirs: ["iso=media", "backup=dumps"], options: ["soft", "vers=4.2"] };
  const ceph = {
    monitors: ["192.0.2.21", "192.0.2.22:6789"],
    username: "pve",
    keyring: "[client.pve]\nkey = hunter2\n",
  };
  const files = { format: "qcow2", preallocation: "off" };
  return {
    Directory: [
      { path: "/srv/dir", ...chains },
      { ...folders, ...limits, ...files, shared: true, isMountPoint: "yes", nodes: ["pve2", "pve1"], enabled: false },
    ],
    Btrfs: [{ path: "/srv/btrfs" }, { ...folders, format: "subvol", noCopyOnWrite: true, isMountPoint: "/srv" }],
    Lvm: [
      { volumeGroup: "vg0" },
      {
        ...limits,
        ...chains,
        shared: true,
        taggedOnly: true,
        safeRemove: true,
        safeRemoveThroughput: "-1000",
        ...(pve === 9 && { safeRemoveStepSize: 8 }),
      },
    ],
    LvmThin: [
      { volumeGroup: "pve", thinPool: "data" },
      { ...limits, content: ["rootdir"] },
    ],
    ZfsPool: [{ pool: "tank/guests" }, { ...limits, blockSize: "16k", sparse: true, mountPoint: "/guests" }],
    Nfs: [
      { server: "nas.example.com", export: "/srv/pve" },
      { ...mounts, ...files },
    ],
    Cifs: [
      { server: "192.0.2.30", share: "pve", path: "/mnt/office" },
      { ...mounts, subdirectory: "/lab", username: "pve", password: "hunter2", domain: "LAB", smbVersion: "3.11" },
    ],
    Iscsi: [
      { portal: "192.0.2.40:3260", target: "iqn.2024-01.com.example:pve" },
      { ...limits, content: ["none"] },
    ],
    Rbd: [{ pool: "guests" }, { ...ceph, ...limits, dataPool: "guests-data", namespace: "lab", krbd: true }],
    CephFs: [{}, { ...ceph, ...mounts, fileSystem: "shared", subdirectory: "/pve", fuse: true }],
    BackupServer: [
      { server: "pbs.example.com", datastore: "main" },
      {
        ...backups,
        port: 8008,
        namespace: "lab",
        username: "pve@pbs",
        password: "hunter2",
        fingerprint: "AB:".repeat(31) + "AB",
        encryptionKey: key,
        masterPublicKey: "-----BEGIN PUBLIC KEY-----\n",
      },
    ],
  };
};

export const definitionsProgram = (pve: number, full: boolean): Program =>
  Object.fromEntries(
    Object.entries(definitions(pve)).map(([kind, [least, rest]]) => [
      kind.toLowerCase(),
      declare(`storage:${kind}`, { ...least, ...(full && rest) }),
    ]),
  );

const definitionsOn = (pve: 8 | 9): Scenario => ({
  name: `storage definitions of every type on PVE ${pve}`,
  simulator: { pve, nodes: 2 },
  stages: [
    { program: definitionsProgram(pve, false) },
    {
      program: definitionsProgram(pve, true),
      async check({ api, cluster }, stack) {
        expect(await api.get("/storage/directory")).toMatchObject({
          disable: 1,
          nodes: "pve2,pve1",
          "prune-backups": expect.stringContaining("keep-yearly=6"),
        });
        expect(storagesOf(cluster).get("cifs").secrets).toEqual({ password: "hunter2" });
        expect(storagesOf(cluster).get("backupserver").secrets).toMatchObject({ "encryption-key": key });
        expect(stack.plainState()).not.toMatch(/hunter2|c2VjcmV0/);
      },
    },
    {
      program: definitionsProgram(pve, false),
      check({ cluster }) {
        expect(storagesOf(cluster).get("nfs").options).toEqual({
          server: "nas.example.com",
          export: "/srv/pve",
          path: "/mnt/pve/nfs",
          content: "images",
        });
        expect(
          storagesOf(cluster)
            .all()
            .flatMap(({ secrets }) => Object.keys(secrets)),
        ).toEqual([]);
      },
    },
    { program: definitionsProgram(pve, true) },
  ],
  async drift({ api }) {
    await api.put("/storage/nfs", { content: "backup", delete: "max-protected-backups" });
    return { nfs: ["content", "maxProtectedBackups"] };
  },
  afterDestroy: async ({ api }) => expect(await api.get("/storage")).toHaveLength(3),
});

const contents = (pve: 8 | 9, text: string, reference: string): Program => ({
  store: declare("storage:Directory", { path: "/srv/store", content: ["iso", "vztmpl", "images"] }),
  seed: declare("storage:File", { storage: ref("store", "name"), name: "seed.iso", text }),
  debian: declare("storage:Download", { storage: ref("store", "name"), appliance: "debian-13-standard" }),
  ...(pve === 9 && { nginx: declare("storage:OciImage", { storage: ref("store", "name"), reference }) }),
  disk: declare("storage:Volume", { storage: ref("store", "name"), size: "10G" }),
});

const contentsOn = (pve: 8 | 9): Scenario => ({
  name: `files, images and a volume on a new storage, on PVE ${pve}`,
  simulator: { pve },
  stages: [
    { program: contents(pve, "one", "docker.io/library/nginx:1.28") },
    {
      program: contents(pve, "two", "docker.io/library/nginx:1.29"),
      check({ cluster }) {
        const textOf = (volid: string) => volumesOf(cluster).get("pve1", volid).data.bytes.toString();
        expect(textOf("store:iso/seed.iso")).toBe("two");
        if (pve === 9) expect(textOf("store:vztmpl/nginx.tar")).toContain("nginx:1.29");
        expect(volumesOf(cluster).list("pve1", "store")).toHaveLength(pve === 9 ? 4 : 3);
      },
    },
  ],
  async drift({ cluster }) {
    volumesOf(cluster).add("pve1", "store:iso/seed.iso", { data: dataOf("by hand") });
    return { seed: ["text"] };
  },
  afterDestroy: ({ cluster }) =>
    expect(
      volumesOf(cluster)
        .all()
        .filter(({ volid }) => volid.startsWith("store:")),
    ).toEqual([]),
});

export const scenarios = [definitionsOn, contentsOn].flatMap((on) => [on(9), on(8)]);
