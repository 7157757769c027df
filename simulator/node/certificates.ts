import { createPrivateKey, X509Certificate } from "node:crypto";
import { acmeAccounts } from "../cluster/acme";
import {
  anyUser,
  ApiError,
  badParams,
  type Call,
  type Cluster,
  failure,
  flag,
  formats,
  formatted,
  type KeyPair,
  required,
  route,
  type Task,
} from "../core";
import { acmeSettings, optionsOf } from "./options";
import { defineNodeState, mayModify } from "./settings";

const DAY_MS = 86_400_000;

/** The custom certificate on disk. It is served only after pveproxy has been restarted. */
const filesOf = defineNodeState((node): { custom?: KeyPair } => ({ custom: node.customCertificate }));

function restartProxy(cluster: Cluster, node: string): void {
  cluster.node(node).customCertificate = filesOf(cluster, node).custom;
}

function describe(filename: string, pem: string): object {
  const certificate = new X509Certificate(pem);
  const { asymmetricKeyType, asymmetricKeyDetails } = certificate.publicKey;
  const oneLine = (name: string): string => `/${name.replaceAll("\n", "/")}`;
  return {
    filename,
    fingerprint: certificate.fingerprint256,
    subject: oneLine(certificate.subject),
    issuer: oneLine(certificate.issuer),
    notbefore: Date.parse(certificate.validFrom) / 1000,
    notafter: Date.parse(certificate.validTo) / 1000,
    san: certificate.subjectAltName?.split(", ").map((name) => name.replace(/^[^:]+:/, "")) ?? [],
    pem: certificate.toString(),
    "public-key-type": asymmetricKeyType === "rsa" ? "rsaEncryption" : "id-ecPublicKey",
    "public-key-bits": asymmetricKeyDetails?.modulusLength ?? Number(asymmetricKeyDetails?.namedCurve?.match(/\d{3}/)),
  };
}

function belongTogether({ cert, key }: KeyPair): boolean {
  try {
    return new X509Certificate(cert).checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

/** No authority is called: the certificate is signed by `acmeAuthority` if a test has set one, or else by itself. */
export const acmeAuthority = defineNodeState((): { signer?: KeyPair; refusal?: string } => ({}));

async function issue(domains: string[], signer?: KeyPair): Promise<KeyPair> {
  const { generate } = await import("selfsigned");
  const issued = await generate([{ name: "commonName", value: domains[0] ?? "" }], {
    keyType: "ec",
    algorithm: "sha256",
    ca: signer,
    notAfterDate: new Date(Date.now() + 90 * DAY_MS),
    extensions: [{ name: "subjectAltName", altNames: domains.map((value) => ({ type: 2, value })) }],
  });
  return { key: issued.private, cert: issued.cert };
}

function acmeTask(
  call: Call,
  type: string,
  work: (task: Task, domains: string[]) => Promise<KeyPair | undefined>,
): Task {
  const { cluster, node } = call;
  const { account, domains } = acmeSettings(cluster, optionsOf(cluster, node).values);
  if (domains.length === 0) throw new ApiError(400, "ACME domain list in node configuration is missing!");
  return call.task(type, "", async (task) => {
    if (!acmeAccounts(cluster).has(account)) throw failure(`ACME account config file '${account}' does not exist.`);
    task.log("Loading ACME account details");
    filesOf(cluster, node).custom = await work(task, domains);
    task.log("Restarting pveproxy");
    restartProxy(cluster, node);
    await task.spend("pveproxy-restart", 1000);
  });
}

const order = (call: Call, type: string): Task =>
  acmeTask(call, type, async (task, domains) => {
    const { signer, refusal } = acmeAuthority(call.cluster, call.node);
    task.log("Placing ACME order");
    await task.spend("acme-order", 10_000);
    if (refusal) throw failure(refusal);
    task.log("All domains validated!");
    return issue(domains, signer);
  });

const pem = (label: string, complaint: string): ReturnType<typeof formatted> =>
  formatted(formats.matching(new RegExp(`-----BEGIN ${label}-----[^]*-----END ${label}-----`), complaint));
const upload = {
  certificates: required(pem("CERTIFICATE", "not a valid PEM-formatted string.")),
  key: pem(".*?", "not a valid PEM-formatted string."),
  force: flag(),
  restart: flag(),
};
const forcing = { params: { force: flag() }, allow: mayModify };

export const certificateRoutes = [
  route("GET /nodes/{node}/certificates/info", { allow: anyUser }, ({ cluster, node }) => {
    const { custom } = filesOf(cluster, node);
    return [
      describe("pve-root-ca.pem", cluster.certificate.ca),
      describe("pve-ssl.pem", cluster.certificate.cert),
      ...(custom ? [describe("pveproxy-ssl.pem", custom.cert)] : []),
    ];
  }),

  route("POST /nodes/{node}/certificates/custom", { params: upload, allow: mayModify }, ({ cluster, node, params }) => {
    const files = filesOf(cluster, node);
    const key = params.key ?? files.custom?.key;
    if (!key) throw badParams({ key: "Attempted to upload custom certificate without (existing) key." });
    if (files.custom && !params.force) throw failure("Custom certificate file exists but force flag is not set.");
    const pair = { key, cert: params.certificates };
    if (!belongTogether(pair)) {
      throw failure("Setting certificate files failed - key does not match the certificate (chain)");
    }
    files.custom = pair;
    if (params.restart) restartProxy(cluster, node);
    return describe("pveproxy-ssl.pem", pair.cert);
  }),

  route(
    "DELETE /nodes/{node}/certificates/custom",
    { params: { restart: flag() }, allow: mayModify },
    ({ cluster, node, params }) => {
      filesOf(cluster, node).custom = undefined;
      if (params.restart) restartProxy(cluster, node);
    },
  ),

  route("POST /nodes/{node}/certificates/acme/certificate", forcing, (call) => {
    if (filesOf(call.cluster, call.node).custom && !call.params.force) {
      throw badParams({ force: "Custom certificate exists but 'force' is not set." });
    }
    return order(call, "acmenewcert");
  }),

  route("PUT /nodes/{node}/certificates/acme/certificate", forcing, (call) => {
    const { custom } = filesOf(call.cluster, call.node);
    if (!custom) throw failure("No current (custom) certificate found, please order a new certificate!");
    if (Date.parse(new X509Certificate(custom.cert).validTo) > Date.now() + 30 * DAY_MS && !call.params.force) {
      throw badParams({ force: "Certificate does not expire within the next 30 days, and 'force' is not set." });
    }
    return order(call, "acmerenew");
  }),

  route("DELETE /nodes/{node}/certificates/acme/certificate", { allow: mayModify }, (call) => {
    if (!filesOf(call.cluster, call.node).custom) {
      throw failure(`can't open '/etc/pve/nodes/${call.node}/pveproxy-ssl.pem' - No such file or directory`);
    }
    return acmeTask(call, "acmerevoke", async (task) => {
      task.log("Revoking old certificate");
      await task.spend("acmerevoke", 1000);
      return undefined;
    });
  }),
];
