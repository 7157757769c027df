import {
  durationIn,
  exactText,
  field,
  flag,
  group,
  identifier,
  int,
  oneOf,
  sizeIn,
  text,
  asciiOnly,
  storedAsBytes,
} from "../../fields";
import { resource, type Write } from "../../lifecycle";
import { atLeast } from "../../pve";
import { configId } from "../common";
import { collectionApi, itemPath } from "./collection";
import { withChanges } from "./edits";
import { enabled, Entries, fromBase64, headerNames, toBase64 } from "./values";

const SERVERS = "/cluster/metrics/server";
const GROUPS = { graphite: "graphite", influxdb: "influxDb", opentelemetry: "openTelemetry" } as const;

const headers = new Entries("otel-headers");
const attributes = new Entries("otel-resource-attributes");

/** Both maps are JSON in base64. PVE passes over one that it cannot parse, and so do we. */
function parseMap(encoded = ""): [string, string][] {
  try {
    return Object.entries(JSON.parse(fromBase64(encoded)) as object).map(([name, value]) => [name, String(value)]);
  } catch {
    return [];
  }
}

function mapChanges(write: Pick<Write<never>, "changes" | "after">): Record<string, string | undefined> {
  const print = (entries?: [string, string][]): string | undefined =>
    entries && (entries.length > 0 ? toBase64(JSON.stringify(Object.fromEntries(entries))) : "");
  return Object.fromEntries([headers, attributes].map((map) => [map.option, print(map.changed(write))]));
}

export const metricsServer = resource("cluster:MetricsServer", {
  description: "A server to which the nodes send their metrics. PVE tests the connection at each change.",
  example: `new proxmox.cluster.MetricsServer("influx", {
  type: "influxdb",
  server: "metrics.example.com",
  port: 8086,
  influxDb: { protocol: "https", organization: "ops", bucket: "pve" },
});`,
  importId: "influx",
  fields: {
    name: identifier("id", "The entry's name.", configId),
    type: field(
      "type",
      oneOf("graphite", "influxdb", "opentelemetry"),
      "The kind of server. OpenTelemetry needs PVE 9.",
      { required: true, effect: "replace" },
    ),
    server: field("server", asciiOnly(text), "Its host name or address.", { required: true }),
    port: field("port", int(1, 65_535), "Its port.", { required: true }),
    enabled,
    mtu: field("mtu", int(512, 65_536), "The largest UDP packet. Not for OpenTelemetry.", { assumed: 1500 }),
    timeout: field("timeout", durationIn("s"), "How long to wait over TCP. Not for OpenTelemetry.", { assumed: "1s" }),
    graphite: group("For Graphite.", {
      protocol: field("proto", oneOf("udp", "tcp"), "How metrics are sent.", { absent: "udp" }),
      path: field("path", asciiOnly(text), "The prefix of each metric's name."),
    }),
    influxDb: group("For InfluxDB.", {
      protocol: field("influxdbproto", oneOf("udp", "http", "https"), "How metrics are sent.", { absent: "udp" }),
      organization: field("organization", storedAsBytes(text), "The organization, over HTTP."),
      bucket: field("bucket", storedAsBytes(text), "The bucket or database, over HTTP."),
      token: field("token", exactText, "The access token, over HTTP.", { writeOnly: "hidden" }),
      apiPathPrefix: field("api-path-prefix", storedAsBytes(text), "What a reverse proxy puts before `/api/v2`."),
      maxBodySize: field("max-body-size", sizeIn("B", 1), "The largest request.", { assumed: "25000000B" }),
      verifyCertificate: field("verify-certificate", flag, "Check the server's certificate.", { absent: true }),
    }),
    openTelemetry: group("For an OpenTelemetry collector.", {
      protocol: field("otel-protocol", oneOf("http", "https"), "How metrics are sent.", { absent: "https" }),
      path: field("otel-path", storedAsBytes(text), "The collector's path.", { absent: "/v1/metrics" }),
      timeout: field("otel-timeout", durationIn("s"), "How long to wait, up to 10 seconds.", { absent: "5s" }),
      compression: field("otel-compression", oneOf("none", "gzip"), "How requests are compressed.", { absent: "gzip" }),
      maxBodySize: field("otel-max-body-size", sizeIn("B", 1024), "The largest request.", { assumed: "10000000B" }),
      verifyCertificate: field("otel-verify-ssl", flag, "Check the collector's certificate.", { absent: true }),
      headers: headers.field(
        "Header",
        headerNames,
        field(headers.option, text, "HTTP headers, by name.", { secret: true }),
      ),
      resourceAttributes: attributes.field(
        "Attribute",
        { pattern: /^\S+$/, summary: "a name without spaces" },
        field(attributes.option, text, "Attributes that go with every metric."),
      ),
    }),
  },
  validate({ inputs: { type }, isStated, refuse }) {
    if (!type) return;
    const foreign = Object.values(GROUPS).filter((name) => name !== GROUPS[type]);
    for (const path of [...foreign, ...(type === "opentelemetry" ? ["mtu", "timeout"] : [])].filter(isStated)) {
      refuse(path, `does not apply to the type "${type}", whose fields are under ${GROUPS[type]}.`);
    }
  },
  api(pve) {
    const servers = collectionApi(pve, SERVERS, "id");
    return {
      ...servers,
      async read({ name }) {
        const reply = await pve.getIfExists<Record<string, string>>(itemPath(SERVERS, name));
        if (!reply) return undefined;
        const { [headers.option]: headerText, [attributes.option]: attributeText, ...rest } = reply;
        return { ...rest, ...headers.spread(parseMap(headerText)), ...attributes.spread(parseMap(attributeText)) };
      },
      create: ({ name }, write) => pve.post(itemPath(SERVERS, name), withChanges(write, mapChanges(write)).set),
      update: (key, write) =>
        servers.update(
          key,
          withChanges(write, { ...mapChanges(write), server: write.after.server, port: write.after.port }),
        ),
      async review({ inputs, refuse }) {
        const { version } = await pve.version();
        if (inputs.type !== "opentelemetry" || atLeast(version, "9.0")) return;
        refuse(
          "type",
          `"opentelemetry" needs PVE 9.0 or later, and the cluster runs ${version}. Use "influxdb" or "graphite".`,
        );
      },
    };
  },
});
