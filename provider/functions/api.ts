import { json, mapOf, matching, output, setting, text } from "../fields";
import { defineFunction } from "../lifecycle";

const apiPath = matching(
  /^(\/(?!\.\.?(\/|$))[^/?#\\\s%]+)+$/,
  'a path under /api2/json without a query, such as "/cluster/status"',
);

export const getApi = defineFunction("index:getApi", {
  description:
    "Any read of PVE's API, for what has no function of its own. Wrap the result in `pulumi.secret` if the route returns secrets.",
  example: `export const status = proxmox.getApiOutput({ path: "/cluster/status" });`,
  args: {
    path: setting(apiPath, "The route, as PVE's API viewer shows it.", { required: true }),
    params: setting(mapOf(text), "Its parameters."),
  },
  result: { data: output("data", json<unknown>({ kind: "any" }), "PVE's reply, as it is.") },
  run: async ({ pve }, { path, params }) => ({ data: (await pve.get(path, params)) ?? undefined }),
});
