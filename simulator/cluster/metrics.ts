import {
  defineSections,
  each,
  failure,
  flag,
  formats,
  formatted,
  int,
  needs,
  oneOf,
  required,
  type Section,
  sectionRoutes,
  text,
} from "../core";

export const metricServers = defineSections();

const address = { server: required(formatted(formats.address)), port: required(int(1, 65536)) };
const tuning = { mtu: int(512, 65536), timeout: int(0) };
const NINE = { only: 9 } as const;

/** Nothing is dialled: no server listens on the node itself, and every other host is taken to answer. */
function testConnection({ type, server, port, disable, proto, influxdbproto }: Section): void {
  if (server !== "127.0.0.1" && server !== "localhost") return;
  const refusal = `500 Can't connect to ${server}:${String(port)} (Connection refused)`;
  if (type === "opentelemetry") throw failure(`Connection test failed: ${refusal}`);
  if (disable) return;
  if (proto === "tcp") throw failure(`couldn't create carbon socket [${server}]:${String(port)} - Connection refused`);
  if ((influxdbproto ?? "udp") !== "udp") throw failure(refusal);
}

export const metricRoutes = sectionRoutes({
  path: "/cluster/metrics/server",
  idName: "id",
  id: formatted(formats.configId),
  store: metricServers,
  lock: "file-status_cfg",
  createAtItem: true,
  fields: { ...address, disable: flag() },
  types: {
    graphite: {
      ...tuning,
      proto: oneOf("udp tcp"),
      path: formatted(formats.matching(/^[a-z0-9][a-z0-9.-]*$/i, "value does not look like a valid graphite path")),
    },
    influxdb: {
      ...tuning,
      ...each("api-path-prefix bucket organization token", text()),
      influxdbproto: oneOf("udp http https"),
      "max-body-size": int(1),
      "verify-certificate": flag(),
    },
    opentelemetry: {
      "otel-compression": oneOf("none gzip", NINE),
      ...each("otel-headers otel-resource-attributes", text({ maxLength: 1024, ...NINE })),
      "otel-max-body-size": int(1024, undefined, NINE),
      "otel-path": text(NINE),
      "otel-protocol": oneOf("http https", NINE),
      "otel-timeout": int(1, 10, NINE),
      "otel-verify-ssl": flag(NINE),
    },
  },
  extraParams: { update: address },
  hidden: ["token"],
  digestIn: [],
  allowRead: needs("/", "Sys.Audit"),
  allowWrite: needs("/", "Sys.Modify"),
  exists: (id) => failure(`Metric server '${id}' already exists`),
  missing: (id, verb) => {
    if (verb === "read") return failure(`status server entry '${id}' does not exist`);
    if (verb === "update") return failure(`no such server '${id}'`);
    return failure("cannot lookup undefined type! at /usr/share/perl5/PVE/API2/Cluster/MetricServer.pm line 295.");
  },
  beforeSave: (server, { cluster }) => {
    if (server.type === "opentelemetry" && cluster.pve === 8) throw failure("unknown section type 'opentelemetry'");
    testConnection(server);
  },
  present: ({ id, ...options }, _call, verb) => {
    const { type, server, port, disable = 0 } = options;
    return verb === "list" ? { id, type, server, port, disable } : options;
  },
});
