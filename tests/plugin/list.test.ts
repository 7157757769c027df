import { catalogue } from "../../provider/catalogue";
import { listFields, Provider } from "../../provider/lifecycle";
import { check } from "../../provider/lifecycle/check";
import { connectionVariables } from "../../tools/project/project";
import { exampleGuests } from "../support/clone-scenario";
import { useSimulator } from "../support/simulator";

const sim = useSimulator(exampleGuests);

let provider: Provider;
beforeEach(() => {
  provider = new Provider(catalogue, { log() {} }, { env: connectionVariables(sim()), clock: sim().clock });
  provider.configure({});
});
afterEach(() => provider.close());

const ids = async (token: string, query = {}) => (await provider.list(`proxmox:${token}`, query)).map(({ id }) => id);

test("guests are listed with their names, and can be filtered", async () => {
  expect(await provider.list("proxmox:index:VirtualMachine", {})).toEqual([
    { id: "100", name: "wiki" },
    { id: "9000", name: "ubuntu-2404" },
  ]);
  expect(await ids("index:VirtualMachine", { template: true })).toEqual(["9000"]);
  await expect(ids("index:VirtualMachine", { templat: true })).rejects.toThrow("templat");
});

test("what PVE has by itself is listed only on request", async () => {
  await sim().api.post("/access/roles", { roleid: "Ours" });
  expect(await ids("access:Role")).toEqual(["Ours"]);
  expect(await ids("access:Role", { builtIn: true })).toContain("PVEAuditor");
});

test("every kind that the schema offers to list answers", async () => {
  const listable = catalogue.resources.filter(listFields);
  expect(listable.length).toBeGreaterThan(70);
  for (const { token } of listable) expect(await ids(token)).toEqual(expect.any(Array));
});

test.each([
  [false, "web_1", []],
  [true, "web-1", []],
  [true, "web_1", [expect.stringContaining('cannot be "web_1", which the stack\'s auto-naming enforces')]],
])("with auto-naming enforced: %s, the proposed name %s gives %j", (enforced, proposedName, refusals) => {
  const vm = catalogue.resources.find(({ token }) => token === "index:VirtualMachine");
  const { findings } = check(
    vm,
    { urn: "", olds: {}, news: {}, autoNaming: { disabled: false, enforced, proposedName } },
    "x",
  );
  expect(findings.refusals.map(({ message }) => message)).toEqual(refusals);
});
