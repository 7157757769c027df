import { serveSsh } from "../../simulator/ssh";
import { useStack } from "../support/stack";
import { container, guestOf, handMade } from "./support";

const use = useStack();
const TUN = { key: "lxc.mount.entry", value: "/dev/net/tun dev/net/tun none bind,create=file" };
const profile = (value: string) => ({ key: "lxc.apparmor.profile", value });
const lines = () => guestOf(use().sim).rawLines.map((line) => line.join(": "));
const withSsh = async () => void (use().stack.config.ssh = (await serveSsh(use().sim.cluster)).settings);

test("declared lines come and go with a restart, and other lines stay", async () => {
  const { sim, stack } = use();
  await withSsh();
  await stack.up({ it: container({ rawConfig: [TUN, profile("unconfined"), { key: "lxc.cap.drop", value: "" }] }) });
  guestOf(sim).rawLines.unshift(["lxc.mount.entry", "by hand"]);
  expect((await stack.refresh()).steps).toEqual({});

  const { preview } = await stack.up({ it: container({ rawConfig: [profile("generated")] }) });
  expect(preview.warnings.join()).toContain("will restart for rawConfig");
  expect(lines()).toEqual(["lxc.mount.entry: by hand", "lxc.apparmor.profile: generated"]);

  guestOf(sim).rawLines[1][1] = "drifted";
  expect((await stack.refresh()).steps).toMatchObject({ it: { op: "update" } });
  await stack.up();
  await stack.up({ it: container() });
  expect(lines()).toEqual(["lxc.mount.entry: by hand"]);
});

test("an import states the lines and previews empty without SSH, which only a change needs", async () => {
  const { sim, stack } = use();
  await handMade(sim, 100);
  guestOf(sim).rawLines.push([TUN.key, TUN.value], ["lxc.cap.drop", ""], ["lxc.apparmor.profile", "theirs"]);
  const imported = await stack.import("Container", "it", "100");
  expect(imported.inputs.rawConfig).toEqual([TUN, { key: "lxc.cap.drop", value: "" }, profile("theirs")]);
  await stack.up({ it: imported });

  const declaring = (rawConfig) => ({ it: { ...imported, inputs: { ...imported.inputs, rawConfig } } });
  await expect(stack.preview(declaring([TUN, profile("ours")]))).rejects.toThrow("has no SSH login");
  await withSsh();
  await stack.up(declaring([TUN, profile("ours")]));
  await stack.up(declaring(undefined));
  expect(lines()).toEqual([`${TUN.key}: ${TUN.value}`, "lxc.apparmor.profile: theirs"]);
});

test.each([
  [{ key: "memory", value: "1" }, "a key of LXC's"],
  [{ key: "lxc.idmap", value: "u 0 1 1" }, "idMaps"],
  [{ key: "lxc.cap.drop", value: "a\nunprivileged: 0" }, "one line"],
])("%j is refused", (line, message) =>
  expect(use().stack.preview({ it: container({ rawConfig: [line] }) })).rejects.toThrow(message),
);
