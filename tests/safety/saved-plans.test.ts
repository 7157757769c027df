import { isDeepStrictEqual } from "node:util";
import { UNKNOWN } from "../../provider/plugin/values";
import { declare, unknownUntilUp } from "../support/stack";
import { vm } from "../support/vms";
import { card, disk, useWorld, world } from "./support";

useWorld();

const holdsUnknown = (value) => JSON.stringify(value ?? null).includes(UNKNOWN);

// `up --plan` refuses any checked input that the preview knew, and that differs now.
test.each([
  ["a text", vm({ description: unknownUntilUp("VM 100") })],
  ["a text that turns out to be missing", vm({ description: unknownUntilUp(undefined) })],
  ["a field of a device", vm({ networks: card({ vlan: unknownUntilUp(42) }) })],
  ["a map", vm({ disks: unknownUntilUp({ scsi0: disk() }) })],
  ["a name", vm({ name: unknownUntilUp("site") })],
  ["a pool's comment", declare("Pool", { comment: unknownUntilUp("lab") })],
])("what the preview knows of the inputs holds in the update, when %s is unknown", async (_, object) => {
  const planned = (await world.stack.preview({ object })).state.object.inputs;
  const actual = (await world.stack.apply({ object })).state.object.inputs;
  const keys = Object.keys({ ...planned, ...actual });
  expect(keys.filter((key) => !holdsUnknown(planned[key]) && !isDeepStrictEqual(planned[key], actual[key]))).toEqual(
    [],
  );
});
