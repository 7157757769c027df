import { scenarios } from "./scenarios";
import { engineStack } from "../support/engine";
import { declare, ref, toTypeScript } from "../support/program";
import { useSimulator } from "../support/simulator";
import { expectWholeBatch } from "../support/batches";

const sim = useSimulator();

test("examples/access makes a token that may restart its pool's guests, and nothing else", async () => {
  const stack = await engineStack({ connection: sim(), example: "access" });
  await stack.up();
  const { apiToken } = (await stack.outputs()) as { apiToken: string };
  expect(await sim().api.withToken(apiToken).get("/access/permissions")).toEqual({
    "/pool/web-team": { "VM.Audit": 1, "VM.PowerMgmt": 1 },
  });
  expect(stack.stateText()).not.toContain(apiToken.split("=")[1]);
});

test("every access resource lives under the real engine, and a rotated token keeps its rights", async () => {
  const { api } = sim();
  const program = (rotation: string) =>
    toTypeScript({
      ...Object.assign({}, ...scenarios.map(({ stages }) => stages.at(-1).program)),
      oddToken: declare("access:Token", { user: ref("odd", "name"), rotation }),
    });
  const stack = await engineStack({ connection: sim(), program: program("spring") });
  const created = await stack.up();
  expectWholeBatch(stack, "access");
  const acl = await api.get("/access/acl");

  stack.setProgram(program("autumn"));
  const rotated = await stack.up();
  expect(new Set(rotated.steps.map(({ name }) => name))).toEqual(new Set(["oddToken", "tokenOnVm"]));
  expect(new Set(await api.get("/access/acl"))).toEqual(new Set(acl));
  expect(created.output + stack.stateText()).not.toContain("second password");
  await stack.expectEmptyPreview({ refresh: true });

  await stack.destroy();
  // A sync leaves what it brought.
  for (const group of ["admins-office", "users-office"]) await api.delete(`/access/groups/${group}`);
  for (const { afterDestroy } of scenarios) await afterDestroy(sim());
});
