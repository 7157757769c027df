import { join } from "node:path";
import { run } from "../../tools/support/process";
import { describeWith, programEnvironment } from "../support/debian-programs";
import { useSimulator } from "../support/simulator";

const logins = {
  password: ({ password }) => ({ password }),
  token: ({ apiToken }) => ({ token_name: "pulumi", token_value: apiToken.split("=")[1] }),
};

describeWith(["proxmoxer"], "proxmoxer, a client that knows only the real PVE", () => {
  const sim = useSimulator();

  test.each(Object.keys(logins))("takes a VM through its life with a %s", async (kind) => {
    const login = { host: new URL(sim().endpoint).host, user: "root@pam", verify_ssl: false, ...logins[kind](sim()) };
    const args = [join(__dirname, "proxmoxer-session.py"), JSON.stringify(login)];
    // Debian's own Python, which has the packages that proxmoxer needs.
    const { stdout } = await run("/usr/bin/python3", args, { env: programEnvironment });
    expect(JSON.parse(stdout)).toMatchObject({
      config: { name: "web", cores: 3, description: "a & b = ü", scsi0: expect.stringMatching(/base-9000.*size=2G/) },
      status: "running",
      pools: { 100: "lab", 9000: null },
      sizes: { "local:iso/small.iso": 4096 },
      badValue: expect.stringMatching(/^400 .*Parameter verification failed/),
      whileRunning: expect.stringMatching(/^500 .*VM 100 is running/),
      afterwards: expect.stringMatching(/^500 .*100\.conf' does not exist/),
    });
  });
});
