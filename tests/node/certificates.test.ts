import { fingerprintOf } from "../../simulator/core";
import { acmeAuthority } from "../../simulator/node";
import { makeCertificate } from "../support/certificates";
import { useSimulator } from "../support/simulator";
import { Stack, declare } from "../support/stack";

const sim = useSimulator();
const served = () => sim().cluster.node("pve1").customCertificate;
const pool = declare("Pool", {}, { dependsOn: ["tls"] });

/** Drops all connections once the served certificate has changed, as pveproxy's restart does. */
function restartDropsConnections() {
  const before = served();
  let isRestarted = false;
  const match = () => {
    if (isRestarted || served() === before) return false;
    for (const listener of sim()["listeners"].values()) listener.dropConnections();
    return (isRestarted = true);
  };
  return sim().faults.inject({ kind: "lost-before", match });
}

describe("an uploaded certificate", () => {
  const tls = ({ cert, key }, more = {}) =>
    declare("node:Certificate", { node: "pve1", chain: cert, privateKey: key, ...more });

  test("replaces the API's own without breaking the run, and so does its deletion", async () => {
    const pair = await makeCertificate("pve1.example.com");
    const stack = new Stack(sim());
    const program = { tls: tls(pair), pool };
    expect((await stack.preview(program)).warnings).toEqual([
      expect.stringContaining(`add ${fingerprintOf(pair.cert)}`),
    ]);
    const restart = restartDropsConnections();
    await stack.apply(program);
    expect([restart.struck, fingerprintOf(served().cert)]).toEqual([1, fingerprintOf(pair.cert)]);
    await expect(stack.refresh()).rejects.toThrow("not among the pinned fingerprints");

    stack.config = { fingerprints: [fingerprintOf(pair.cert)] };
    await stack.expectSettled();
    const secondRestart = restartDropsConnections();
    await stack.apply({
      pool: declare("Pool"),
      tls: declare("node:Certificate", program.tls.inputs, { dependsOn: ["pool"] }),
    });
    await stack.destroy();
    expect([secondRestart.struck, served(), await sim().api.get("/pools")]).toEqual([1, undefined, []]);
  });

  test("takes another's place only when told to", async () => {
    const [theirs, ours] = await Promise.all(
      ["theirs.example.com", "ours.example.com"].map((name) => makeCertificate(name)),
    );
    await sim().api.post("/nodes/pve1/certificates/custom", { certificates: theirs.cert, key: theirs.key });
    const stack = new Stack(sim());
    await expect(stack.apply({ tls: tls(ours) })).rejects.toThrow("already exists");
    await stack.apply({ tls: tls(ours, { overwrite: true }) });
    expect(fingerprintOf(served().cert)).toBe(fingerprintOf(ours.cert));
  });

  test("may be indented, with Windows line ends and a byte order mark", async () => {
    const pair = await makeCertificate("pve1.example.com");
    const mangle = (pem) => `\uFEFF${pem.replace(/\r?\n/g, "\r\n    ")}`;
    const stack = new Stack(sim(), { insecure: true, fingerprints: undefined });
    await stack.up({ tls: tls({ cert: mangle(pair.cert), key: mangle(pair.key) }) });
    expect((await stack.preview({ tls: tls(pair) })).steps).toEqual({});
  });

  test("is refused with a wrong key, which the error does not show", async () => {
    const [one, other] = await Promise.all(["a.example.com", "b.example.com"].map((name) => makeCertificate(name)));
    const refusal = (pair) => new Stack(sim()).preview({ tls: tls(pair) }).catch(({ message }) => message);
    expect(await refusal({ ...one, key: other.key })).toContain("privateKey does not belong to the first certificate");
    expect(await refusal({ ...one, cert: "./cert.pem" })).toContain("not a path");
    const mixed = await refusal({ cert: one.cert + one.key, key: "hunter2" });
    expect(mixed).toMatch(/chain holds a private key[^]*privateKey must be the PEM text/);
    expect(mixed).not.toMatch(/hunter2|BEGIN PRIVATE/);
  });
});

describe("an ACME certificate", () => {
  const tls = (more = {}) =>
    declare("node:AcmeCertificate", { node: "pve1", domains: [{ name: "pve1.example.com" }], ...more });
  const authority = () => acmeAuthority(sim().cluster, "pve1");
  const register = (name) =>
    sim().api.post("/cluster/acme/account", { name, contact: "ops@example.com", tos_url: "https://example.com/terms" });
  beforeEach(() => register("default"));

  test("replaces the API's own without breaking the run", async () => {
    authority().signer = await makeCertificate("ca.example.com");
    const restart = restartDropsConnections();
    await new Stack(sim(), { caCertificate: authority().signer.cert }).apply({ tls: tls(), pool });
    expect([restart.struck, await sim().api.get("/pools")]).toMatchObject([1, [{ poolid: "pool" }]]);
  });

  test("from an authority that nobody trusts ends the run with its fingerprint, and is in state", async () => {
    restartDropsConnections();
    const stack = new Stack(sim());
    const { message } = await stack.apply({ tls: tls() }).catch((error) => error);
    expect(message).toContain(fingerprintOf(served().cert));
    const issued = served();
    stack.config = { fingerprints: [fingerprintOf(issued.cert)] };
    await stack.up();
    expect(served()).toBe(issued);
  });

  test("leaves the node's settings as they were when the order fails", async () => {
    authority().refusal = "validating challenge failed - status: invalid";
    await expect(new Stack(sim()).apply({ tls: tls() })).rejects.toThrow("status: invalid");
    expect(await sim().api.get("/nodes/pve1/config")).toEqual({});
  });

  test("is not ordered again for another account", async () => {
    await register("other");
    const stack = new Stack(sim(), { insecure: true, fingerprints: undefined });
    await stack.apply({ tls: tls() });
    const issued = served();
    await stack.up({ tls: tls({ account: "other" }) });
    expect(served()).toBe(issued);
    expect((await sim().api.get("/nodes/pve1/config")).acme).toContain("account=other");
  });
});
