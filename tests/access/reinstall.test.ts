import { useSimulator } from "../support/simulator";
import { declare, Stack } from "../support/stack";
import { homelab, inventory } from "./homelab";

const sim = useSimulator();
const old = useSimulator({ pve: 8 });

test("a stack from PVE 8 comes back on a fresh PVE 9, once its role has lost VM.Monitor", async () => {
  const before = new Stack(old());
  await before.up(homelab("VM.Monitor"));
  const stack = Object.assign(new Stack(sim()), { state: before.state });

  await stack.refresh();
  expect(stack.state).toEqual({});
  await expect(stack.preview(homelab("VM.Monitor"))).rejects.toThrow(
    /privileges\[21\] is VM\.Monitor.*VM\.GuestAgent\.Audit/,
  );
  await stack.up(homelab("VM.GuestAgent.Audit"));
  expect(await inventory(sim())).toEqual({
    ...(await inventory(old())),
    role: expect.objectContaining({ "VM.GuestAgent.Audit": 1 }),
  });
});

test("the old token's error says how to get past a reinstall", async () => {
  const stack = new Stack(sim(), { apiToken: sim().apiToken });
  await stack.up({ admins: declare("access:Group") });
  await sim().reinstall();
  await expect(stack.refresh()).rejects.toThrow(
    /as by a reinstall[^]*pulumi config set --secret proxmox:apiToken[^]*--run-program/,
  );
  expect(stack.state.admins).toBeDefined();
});

test("a 500 that does not say that the object is missing stays an error", async () => {
  const stack = new Stack(sim());
  await stack.up({ admins: declare("access:Group") });
  sim().faults.inject({ kind: "500", times: Infinity });
  await expect(stack.refresh()).rejects.toThrow("(500): Input/output error");
  await expect(stack.destroy()).rejects.toThrow("(500): Input/output error");
  expect(stack.state.admins).toBeDefined();
});
