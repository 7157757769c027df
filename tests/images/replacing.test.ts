import { scriptCommands } from "../../simulator/inside";
import { serveSsh } from "../../simulator/ssh";
import { dataOf, volumesOf } from "../../simulator/storage";
import { container, dataAt, osTemplate } from "../containers/support";
import { guestOf } from "../support/vms";
import { declare, ref, useStack } from "../support/stack";
import { scriptsIn } from "../inside/support";
import { follower, makeReleases, releaseOf, watchDowntime } from "./support";

const use = useStack();
const NEXT = "local:vztmpl/debian-next.tar.gz";
const IDS = [101, 102, 103];
const each = (make) => Object.fromEntries(IDS.map((vmId) => [`n${vmId}`, make(vmId)]));

beforeEach(async () => {
  volumesOf(use().sim.cluster).add("pve1", NEXT, { data: dataOf("next") });
  use().stack.config.ssh = (await serveSsh(use().sim.cluster)).settings;
});

test("containers of a group are replaced one at a time, between their hooks", async () => {
  const { sim, stack } = use();
  const hooks = { beforeStop: { run: "drain" }, afterStart: { run: "uncordon" } };
  const fleet = (source) =>
    each((vmId) => container({ vmId, osTemplate: source, onSourceChange: "rebuild", rebootGroup: "dns", ...hooks }));
  await stack.up(fleet(osTemplate));
  const downtime = watchDowntime(sim, Object.keys(fleet(NEXT)));
  const { steps } = await stack.up(fleet(NEXT));
  expect([steps.n101.op, downtime.most, scriptsIn(sim, 101)]).toEqual(["replace", 1, ["uncordon"]]);
});

test.each([
  ["replaceOnChanges", { replaceOnChanges: ["clone"] }, {}],
  ["--replace", { deleteBeforeReplace: true }, { replace: ["n101", "n102", "n103"] }],
])("under %s too, and a successor that fails stops the group", async (_, options, flags) => {
  const { sim, stack } = use();
  await makeReleases(sim);
  const fleet = (source) =>
    each((vmId) => follower(source, { vmId, onSourceChange: undefined, rebootGroup: "etcd" }, options));
  await stack.up(fleet("v1"));
  const downtime = watchDowntime(sim, Object.keys(fleet("v1")));
  await stack.apply(fleet("v2"), flags);
  expect([IDS.map((vmid) => releaseOf(sim, vmid)), downtime.most]).toEqual([["v2", "v2", "v2"], 1]);
  await expect(stack.apply(fleet("v3"), flags)).rejects.toThrow("Left as it is");
  expect(IDS.filter((vmid) => guestOf(sim, vmid)?.process && releaseOf(sim, vmid) === "v2")).toHaveLength(2);
});

test("a failed beforeStop spares the guest its replacement", async () => {
  const { sim, stack } = use();
  const it = (source) => container({ osTemplate: source, onSourceChange: "rebuild", beforeStop: { run: "drain" } });
  await stack.up({ it: it(osTemplate) });
  const { process } = guestOf(sim);
  scriptCommands(sim.cluster, { match: "drain", exitCode: 1 });
  await expect(stack.apply({ it: it(NEXT) })).rejects.toThrow("was left running");
  expect(guestOf(sim).process).toBe(process);
});

test("a container that owns its data is refused, and one that mounts a Volume keeps it", async () => {
  const { sim, stack } = use();
  const it = (source, vmId, mp0) =>
    container({ vmId, osTemplate: source, onSourceChange: "rebuild", mountPoints: { mp0: { path: "/srv", ...mp0 } } });
  const program = (owner, borrower) => ({
    data: declare("storage:Volume", { node: "pve1", storage: "data", size: "1G" }),
    owner: it(owner, 100, { storage: "data", size: "1G" }),
    borrower: it(borrower, 101, { volume: ref("data", "volumeId") }),
  });
  await stack.up(program(osTemplate, osTemplate));
  const contents = () => [dataAt(sim, "mp0", 100), dataAt(sim, "mp0", 101)];
  const before = contents();
  await expect(stack.apply(program(NEXT, osTemplate))).rejects.toThrow(/mountPoints.mp0.*storage.Volume/);
  expect((await stack.up(program(osTemplate, NEXT))).steps.borrower.op).toBe("replace");
  expect(contents()).toEqual(before);
});

test("a guest that is stopped for good takes its turn too, so a failed drain stops the group", async () => {
  const { sim, stack } = use();
  const fleet = (started) =>
    each((vmId) => container({ vmId, started, rebootGroup: "dns", beforeStop: { run: "drain" } }));
  await stack.up(fleet(true));
  scriptCommands(sim.cluster, { match: "drain", exitCode: 1 });
  await expect(stack.apply(fleet(false))).rejects.toThrow("Left as it is");
  expect(IDS.flatMap((vmid) => scriptsIn(sim, vmid))).toEqual(["drain"]);
});
