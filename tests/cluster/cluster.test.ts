import { acmeAccounts, ceph } from "../../simulator/cluster";
import { migrateGuest } from "../../simulator/guests/control";
import { findGuest } from "../../simulator/guests/store";
import { notificationEntities } from "../../simulator/notifications";
import { volumesOf } from "../../simulator/storage";
import { addGuestOnZfs } from "./scenarios";
import { useSimulator } from "../support/simulator";
import { asRoot, declare, ref, Stack } from "../support/stack";

const sim = useSimulator({ nodes: 3 });

describe("an ACME account", () => {
  const account = (inputs = {}) => ({
    main: declare("cluster:AcmeAccount", { contacts: ["ops@example.com"], ...inputs }),
  });

  test("fails in preview under root's token, and says that a token is not enough", async () => {
    await expect(new Stack(sim()).preview(account())).rejects.toThrow(
      /root@pam with a password: the token root@pam!pulumi is not enough/,
    );
  });

  test("agrees to no terms unasked", async () => {
    await expect(new Stack(sim(), asRoot(sim())).apply(account())).rejects.toThrow(
      /Read https:\S+terms, then set acceptTerms: true/,
    );
    expect(acmeAccounts(sim().cluster).size).toBe(0);
  });

  test("has no drift when the authority does not return the contacts", async () => {
    const stack = new Stack(sim(), asRoot(sim()));
    await stack.up(account({ acceptTerms: true }));
    acmeAccounts(sim().cluster).get("main").contact = [];
    await stack.expectSettled();
  });
});

describe("a Ceph pool", () => {
  const pool = declare("cluster:CephPool");

  test("is not deleted while it holds a volume, even once its storage is gone", async () => {
    const stack = new Stack(sim());
    await stack.up({ pool, rbd: declare("storage:Rbd", { pool: ref("pool", "pool") }) });
    const volume = await volumesOf(sim().cluster).allocate("pve1", { storage: "rbd", owner: 100, size: 2 ** 30 });
    await expect(stack.destroy()).rejects.toThrow(
      /"pool" holds \d+ objects \(1G\), so it was not deleted.*retainOnDelete/,
    );
    expect(volumesOf(sim().cluster).all()).toContain(volume);

    volumesOf(sim().cluster).remove(volume);
    await stack.destroy();
    expect(ceph(sim().cluster).pools.has("pool")).toBe(false);
  });

  test("keeps both halves when only the erasure-coded one holds data", async () => {
    const stack = new Stack(sim());
    await stack.up({ bulk: declare("cluster:CephPool", { erasureCoding: { k: 2, m: 1 } }) });
    ceph(sim().cluster).pools.get("bulk-data").foreignObjects = 1;
    await expect(stack.destroy()).rejects.toThrow(/"bulk-data" holds/);
    expect([...ceph(sim().cluster).pools.keys()]).toEqual([".mgr", "bulk-data", "bulk-metadata"]);
  });

  test("never takes over a pool that exists", async () => {
    await sim().api.post("/nodes/pve1/ceph/pool", { name: "pool", size: 4 });
    await sim().api.post("/nodes/pve1/ceph/pool", { name: "bulk-data" });
    const stack = new Stack(sim());
    await expect(stack.apply({ pool })).rejects.toThrow(/already exists/);
    await expect(stack.apply({ bulk: declare("cluster:CephPool", { erasureCoding: { k: 2, m: 1 } }) })).rejects.toThrow(
      /"bulk-data" already exists/,
    );
    expect(stack.writes()).toEqual([]);
  });

  test("keeps its hints while the autoscaler reports nothing", async () => {
    ceph(sim().cluster).autoscalerReports = false;
    const hints = { minPlacementGroups: 16, targetSize: "100G", targetSizeRatio: 0.5 };
    const stack = new Stack(sim());
    await stack.up({ pool: declare("cluster:CephPool", hints) });
    expect(stack.outputs("pool")).toMatchObject(hints);
  });

  test("is refused in preview without Ceph", async () => {
    ceph(sim().cluster).installed = false;
    await expect(new Stack(sim()).preview({ pool })).rejects.toThrow(/Ceph is not set up on any node/);
  });
});

describe("a backup job", () => {
  const job = (inputs) => ({ nightly: declare("cluster:BackupJob", { schedule: "02:30", ...inputs }) });

  test("still covers a guest that is replaced under the same id", async () => {
    const program = (template: boolean) => ({
      vm: declare("VirtualMachine", { vmId: 100, node: "pve1", started: false, template }),
      ...job({ vmIds: [ref("vm", "vmId")] }),
    });
    const stack = new Stack(sim());
    await stack.up(program(true));
    await stack.up(program(false));
    expect(await sim().api.get("/cluster/backup")).toMatchObject([{ id: "nightly", vmid: "100" }]);
  });

  test("that PVE named itself imports, and can change its way of choosing guests", async () => {
    await sim().api.post("/cluster/backup", {
      starttime: "03:00",
      dow: "mon,tue",
      vmid: "100",
      storage: "local",
      compress: "1",
    });
    const [{ id }] = await sim().api.get("/cluster/backup");
    const stack = new Stack(sim());
    const { inputs } = await stack.import("cluster:BackupJob", "nightly", id);
    expect(inputs).toEqual({ name: id, schedule: "mon,tue 03:00", vmIds: [100], storage: "local", compression: "lzo" });
    await stack.up(job({ name: id, vmIds: [100, 101], notesTemplate: "{{vmid}}" }));
    await stack.up(job({ name: id, all: true }));
    const live = await sim().api.get(`/cluster/backup/${id}`);
    expect([live.all, live.vmid, live.storage]).toEqual([1, undefined, "local"]);
  });

  test("warns of a storage that takes no backups", async () => {
    const { warnings } = await new Stack(sim()).apply(job({ all: true, storage: "data" }));
    expect(JSON.stringify(warnings)).toMatch(/does not take backups/);
  });

  test.each([
    [{}, /exactly one of all: true, vmIds and pool/],
    [{ all: true, pool: "prod" }, /exactly one of/],
    [{ vmIds: [] }, /must name a guest/],
    [{ pool: "prod", exclude: [100] }, /exclude needs all: true/],
    [{ all: true, schedule: "30 2 * * *" }, /schedule must be a calendar event/],
    [{ all: true, protected: true }, /protected needs storage/],
    [{ all: true, script: "/root/hook.sh" }, /script can be written only by root@pam/],
  ])("with %j is refused in preview", async (inputs, message) => {
    await expect(new Stack(sim()).preview(job(inputs))).rejects.toThrow(message);
  });
});

test("a replication job that PVE turns around after a migration has no drift", async () => {
  await addGuestOnZfs(sim());
  const stack = new Stack(sim());
  await stack.up({ copy: declare("cluster:ReplicationJob", { vmId: 100, target: "pve2" }) });
  await migrateGuest(sim().cluster, findGuest(sim().cluster, 100), "pve2").done;
  expect(await sim().api.get("/cluster/replication/100-0")).toMatchObject({ source: "pve2", target: "pve1" });
  await stack.expectSettled();
});

test("the options keep what was changed by hand beside them, through a destroy too", async () => {
  const stack = new Stack(sim());
  await stack.up({ dc: declare("cluster:Options", { tagStyle: { shape: "full" } }) });
  await sim().api.put("/cluster/options", { language: "de", "tag-style": "shape=full,ordering=config" });
  await stack.expectSettled();
  await stack.destroy();
  const { language, "tag-style": style } = await sim().api.get("/cluster/options");
  expect([language, style]).toEqual(["de", { ordering: "config" }]);
});

describe("notifications", () => {
  test("an imported webhook keeps the secrets and headers that the program does not declare", async () => {
    const theirs = `name=theirs,value=${btoa("hunter2")}`;
    const url = "https://chat.example.com";
    await sim().api.post("/cluster/notifications/endpoints/webhook", {
      name: "chat",
      url,
      method: "post",
      secret: theirs,
      header: "name=A,value=MQ==",
    });
    const stack = new Stack(sim());
    await stack.import("notifications:Webhook", "chat", "chat");
    await stack.up({
      chat: declare("notifications:Webhook", {
        url,
        headers: { B: "2" },
        secrets: { ours: "x" },
        undeclared: "revert",
      }),
    });
    expect(notificationEntities(sim().cluster).get("chat").options).toMatchObject({
      header: ["name=A,value=MQ==", "name=B,value=Mg=="],
      secret: [theirs, "name=ours,value=eA=="],
    });
  });

  test("the built-in matcher can be imported and switched off, and a destroy resets it", async () => {
    const stack = new Stack(sim());
    await stack.import("notifications:Matcher", "default-matcher", "default-matcher");
    await stack.up({ "default-matcher": declare("notifications:Matcher", { enabled: false }) });
    const read = () => sim().api.get("/cluster/notifications/matchers/default-matcher");
    expect(await read()).toMatchObject({ disable: 1, target: ["mail-to-root"] });
    await stack.destroy();
    expect((await read()).origin).toBe("builtin");
  });
});
