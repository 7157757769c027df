import { metricServers } from "../../simulator/cluster";
import { type Scenario, onBothVersions } from "../support/scenario";
import { declare, secret } from "../support/stack";

export const metrics = (properties = {}, secretProperties = {}) =>
  declare("ApiObject", {
    path: "/cluster/metrics/server",
    idKey: "id",
    properties: { type: "influxdb", server: "192.0.2.40", port: 8086, influxdbproto: "http", ...properties },
    secretProperties,
  });
const group = (properties = {}) => declare("ApiObject", { path: "/access/groups", idKey: "groupid", properties });
const usb = (map: string[]) => declare("ApiObject", { path: "/cluster/mapping/usb", idKey: "id", properties: { map } });
const folder = (properties = {}) =>
  declare("ApiObject", {
    path: "/storage",
    idKey: "storage",
    properties: { type: "dir", path: "/srv/a", ...properties },
  });

export const scenarios: Scenario[] = onBothVersions({
  name: "objects that are created at their own path, lack delete, demand properties or take arrays",
  stages: [
    {
      program: {
        influx: metrics({ bucket: "pve", disable: true }, { token: secret("first-token") }),
        ops: group({ comment: '["not", "a list"]' }),
        stick: usb(["node=pve1,id=046d:c52b"]),
        folder: folder({ content: "iso,backup", shared: false }),
      },
      async check({ api, cluster }, stack) {
        expect(metricServers(cluster).get("influx")).toMatchObject({ disable: 1, token: "first-token" });
        expect((await api.get("/access/groups/ops")).comment).toBe('["not", "a list"]');
        expect(stack.plainState()).not.toContain("first-token");
      },
    },
    {
      program: {
        influx: metrics({ bucket: "lab" }, { token: secret("second-token") }),
        ops: group(),
        stick: usb(["node=pve1,id=046d:c52b", "node=pve1,id=046d:c52c"]),
        folder: folder({ content: "iso" }),
      },
      async check({ api, cluster }) {
        expect(metricServers(cluster).get("influx")).toMatchObject({ bucket: "lab", token: "second-token" });
        expect(metricServers(cluster).get("influx").disable).toBeUndefined();
        expect((await api.get("/access/groups/ops")).comment ?? "").toBe("");
        expect((await api.get("/cluster/mapping/usb/stick")).map).toHaveLength(2);
        expect(await api.get("/storage/folder")).toMatchObject({ content: "iso" });
      },
    },
  ],
  async drift({ api }) {
    await api.put("/cluster/metrics/server/influx", { server: "192.0.2.41", port: 8086, timeout: 7 });
    await api.put("/storage/folder", { content: "backup" });
    return { influx: ["properties.server"], folder: ["properties.content"] };
  },
  probedWith: [400, 501],
  afterDestroy: ({ cluster }) => expect(metricServers(cluster).size).toBe(0),
});
