import { runPveum, tokenWith } from "../access/logins";
import { useSimulator } from "../support/simulator";
import { runCli } from "../support/terminal";

const sim = useSimulator({ nodes: 3 });

function doctor(variables: Record<string, string | undefined> = {}, ...args: string[]) {
  const { endpoint, apiToken, fingerprint } = sim();
  const all = { ENDPOINT: endpoint, API_TOKEN: apiToken, FINGERPRINTS: fingerprint, ...variables };
  return runCli(["doctor", ...args], {
    env: Object.fromEntries(Object.entries(all).map(([name, value]) => [`PROXMOX_VE_${name}`, value])),
  });
}

test("a healthy cluster passes every check, and is only read", async () => {
  const { exitCode, stdout } = await doctor({}, "--json");
  const { healthy, results } = JSON.parse(stdout);
  expect([exitCode, healthy]).toEqual([0, true]);
  expect([...new Set(results.map(({ status, check }) => `${status} ${check}`))]).toEqual(
    ["settings", "endpoint", "certificate", "login", "version", "quorum", "privileges", "storages"].map(
      (check) => `ok ${check}`,
    ),
  );
  expect(new Set(sim().requests.map(({ method }) => method))).toEqual(new Set(["GET"]));
});

test("missing settings are reported together", async () => {
  const { exitCode, stdout } = await runCli(["doctor"]);
  expect([exitCode, stdout]).toEqual([
    1,
    expect.stringMatching(/PROXMOX_VE_ENDPOINT[^]*PROXMOX_VE_API_TOKEN[^]*2 problems/),
  ]);
});

test("a host that is down is a problem of the endpoint", async () => {
  await sim().stop();
  expect(await doctor()).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/problem +endpoint +Cannot reach.*\n +Check the endpoint/),
  });
});

test("an unknown certificate gets the command that pins it, and no login", async () => {
  const { exitCode, stdout } = await doctor({ FINGERPRINTS: undefined });
  expect([exitCode, sim().requests]).toEqual([1, []]);
  expect(stdout).toContain(`pulumi config set --path 'proxmox:fingerprints[0]' ${sim().fingerprint}`);
});

test("insecure is a warning, which does not fail", async () => {
  expect(await doctor({ FINGERPRINTS: undefined, INSECURE: "true" })).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/warning +certificate +insecure/),
  });
});

test("a wrong token is named, and its secret is not", async () => {
  const { exitCode, stdout } = await doctor({ API_TOKEN: "root@pam!pulumi=wrong-secret" });
  expect([exitCode, stdout]).toEqual([
    1,
    expect.stringMatching(/problem +login[^]*does not accept the token root@pam!pulumi/),
  ]);
  expect(stdout).not.toContain("wrong-secret");
});

test("a storage that only one node has is no fault of the others", async () => {
  await sim().api.post("/storage", {
    storage: "only2",
    type: "dir",
    path: "/mnt/only2",
    content: "images",
    nodes: "pve2",
  });
  const { stdout } = await doctor();
  expect(stdout).toContain("pve2 keeps disks on data, data2, only2");
  expect(stdout).not.toContain("not active");
});

test("lost quorum is a problem, and each offline node is named", async () => {
  const { cluster } = sim();
  cluster.quorate = cluster.node("pve2").online = cluster.node("pve3").online = false;
  const { exitCode, stdout } = await doctor();
  expect([exitCode, stdout]).toEqual([
    1,
    expect.stringMatching(/no quorum.*1 of 3 nodes[^]*pve2 is offline[^]*pve3 is offline/),
  ]);
});

test("an endpoint whose corosync has stopped is not taken at its word", async () => {
  Object.assign(sim().cluster.node("pve1"), { cutOff: true, statusFrozen: true });
  expect((await doctor()).stdout).toContain("The cluster has no quorum");
});

test.each([
  [{}, /problem +privileges +ci@pve!deploy has no privileges at all/],
  [
    { "/": ["Sys.Audit"], "/pool/team": ["VM.Audit"] },
    /cannot create, clone and destroy guests, nor .* it lacks VM\.Allocate, /,
  ],
])("the printed commands close the gaps in the privileges %j", async (grants, complaint) => {
  const API_TOKEN = await tokenWith(sim(), grants);
  const { stdout } = await doctor({ API_TOKEN });
  expect(stdout).toMatch(complaint);
  await runPveum(sim(), stdout);
  expect((await doctor({ API_TOKEN })).stdout).toMatch(/ok +privileges/);
});

test("a node without a storage for disks is a warning", async () => {
  for (const storage of ["data", "data2"]) await sim().api.put(`/storage/${storage}`, { nodes: "pve1,pve2" });
  expect((await doctor()).stdout).toMatch(
    /pve2 keeps disks on data, data2\nwarning +storages +pve3 has no storage for disks/,
  );
});
