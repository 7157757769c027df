import { exampleGuests } from "../support/clone-scenario";
import { useSimulator } from "../support/simulator";
import { declare, ref, Stack } from "../support/stack";
import { runCli } from "../support/terminal";
import { documentedToken } from "./documented-logins";
import { runPveum, tokenWith } from "./logins";

const worker = (pool: unknown, more = {}) =>
  declare("VirtualMachine", {
    clone: { name: "ubuntu-2404" },
    pool,
    cpu: { cores: 2 },
    memory: { size: "2G" },
    stopOnDestroy: true,
    ...more,
  });
const guestIds = async ({ api }) => (await api.get("/nodes/pve1/qemu")).map(({ vmid }) => vmid).sort((a, b) => a - b);

describe.each([8, 9] as const)("on PVE %d", (pve) => {
  const sim = useSimulator({ ...exampleGuests, pve });

  test("the documented role satisfies doctor, and takes clones through their whole life", async () => {
    const apiToken = await documentedToken(sim(), `PVE ${pve}`);
    const env = {
      PROXMOX_VE_ENDPOINT: sim().endpoint,
      PROXMOX_VE_API_TOKEN: apiToken,
      PROXMOX_VE_FINGERPRINTS: sim().fingerprint,
    };
    expect((await runCli(["doctor"], { env })).stdout).toContain("All is well.");

    const stack = new Stack(sim(), { apiToken });
    const workers = declare("Pool");
    await stack.up({ workers, web: worker(ref("workers", "name"), { waitFor: { ipv4: true } }) });
    expect(stack.outputs("web").ipv4Address).toMatch(/^\d+\./);
    await stack.up({
      workers,
      web: worker(ref("workers", "name"), {
        cpu: { cores: 4 },
        tags: ["web"],
        disks: { scsi0: { size: "64G" } },
        cloudInit: { user: "ops" },
        networks: { net0: { vlan: 42 } },
      }),
    });
    await stack.destroy();
    expect(await guestIds(sim())).toEqual([100, 9000]);
  });

  test("a token limited to one pool clones into it, follows a deletion by hand, and destroys", async () => {
    const stack = new Stack(sim(), { apiToken: await documentedToken(sim(), "One pool only") });
    await stack.up({ a: worker("team"), b: worker("team", { tags: ["web"] }) });
    expect((await sim().api.get("/pools/team")).members).toHaveLength(2);

    const { vmId } = stack.outputs("a");
    await sim().api.post(`/nodes/pve1/qemu/${vmId}/status/stop`);
    await sim().api.delete(`/nodes/pve1/qemu/${vmId}`);
    expect((await stack.refresh()).steps).toEqual({ a: { op: "delete" } });
    await stack.up();
    await stack.destroy();
    expect(await guestIds(sim())).toEqual([100, 9000]);
  });
});

describe("a login that lacks something", () => {
  const sim = useSimulator(exampleGuests);

  test("is told the privilege and its path, and the printed commands grant it", async () => {
    const stack = new Stack(sim(), { apiToken: await tokenWith(sim(), {}) });
    const error = await stack.apply({ lab: declare("Pool") }).catch((refusal) => refusal);
    expect(error.message).toContain("ci@pve!deploy needs Pool.Allocate on /pool/lab");
    await runPveum(sim(), error.message);
    await stack.apply();
    expect(await sim().api.get("/pools")).toEqual([{ poolid: "lab" }]);
  });

  test("cannot read a guest's pool without Pool.Audit: that is named, and never taken for no pool", async () => {
    const stack = new Stack(sim(), { apiToken: await documentedToken(sim(), "PVE 9") });
    const { api } = sim();
    await api.post("/pools", { poolid: "team" });
    const privileges = Object.keys(await api.get("/access/roles/Pulumi"));
    await api.put("/access/roles/Pulumi", { privs: privileges.filter((name) => name !== "Pool.Audit").join(",") });
    const program = { web: worker("team") };

    await stack.up(program);
    expect((await stack.refresh()).warnings.join()).toContain("needs Pool.Audit on /pool/team");
    expect((await stack.up(program)).steps).toEqual({});
    expect((await api.get("/pools/team")).members).toHaveLength(1);

    await api.put("/pools", { poolid: "team", vms: stack.outputs("web").vmId, delete: 1 });
    expect((await stack.refresh()).steps).toEqual({ web: { op: "update", paths: ["pool"] } });
  });

  test("is told that a token is not enough for an ACME account, even root's", async () => {
    const account = declare("cluster:AcmeAccount", { contacts: ["ops@example.com"], acceptTerms: true });
    await expect(new Stack(sim()).apply({ account })).rejects.toThrow(/token.* is not enough/);
    expect(await sim().api.get("/cluster/acme/account")).toEqual([]);
  });
});
