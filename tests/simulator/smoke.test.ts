import { useSimulator } from "../support/simulator";
const sim = useSimulator({ nodes: 2 });
test("smoke", async () => {
  expect((await sim().api.get("/version")).release).toBe("9.2");
  expect(await (await sim().api.login("root@pam", sim().password)).get("/nodes")).toHaveLength(2);
  await sim().api.withToken(sim().apiToken).get("/nodes/pve2/status");
  expect((await sim().api.send("GET", "/nope")).status).toBe(501);
});
