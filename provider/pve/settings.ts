import { validateHeaderName, validateHeaderValue } from "node:http";
import type { ConnectionSettings } from "./api";
import { certificatesIn, isFileName, parseFingerprint } from "./certificates";
import { parseEndpoint } from "./endpoint";
import { messageOf } from "./errors";
import { parseToken, unquoted } from "./login";
import { userOfTicket } from "./ticket-login";
import { HIGHEST_VMID, LOWEST_VMID } from "./vmids";

export interface SettingsProblem {
  /** The provider's configuration key. */
  property: string;
  message: string;
}

const OWN_HEADERS = /^(csrfpreventiontoken|content-length|content-type|transfer-encoding|connection|accept-encoding)$/i;
/** PVE drops a request with over 8 KiB of headers without a reply; the rest is for the path and the login. */
const MAX_HEADER_BYTES = 6000;
const MAX_HEADERS = 50;

/** bpg's provider also reads its variables under an older prefix. */
const variable = (env: Readonly<Record<string, string | undefined>>, name: string): string | undefined =>
  env[`PROXMOX_VE_${name}`] || env[`PM_VE_${name}`] || undefined;

/** Holds only the settings whose variables are set and not blank. */
export function settingsFromEnvironment(
  env: Readonly<Record<string, string | undefined>>,
): Partial<ConnectionSettings> {
  const read = (name: string): string | undefined => unquoted(variable(env, name) ?? "") || undefined;
  const list = (name: string): string[] | undefined =>
    read(name)
      ?.split(/[\s,;]+/)
      .filter(Boolean);
  const insecure = read("INSECURE");
  const settings: Partial<ConnectionSettings> = {
    endpoints: list("ENDPOINT"),
    apiToken: read("API_TOKEN"),
    username: read("USERNAME"),
    password: variable(env, "PASSWORD"),
    otp: read("OTP"),
    authTicket: read("AUTH_TICKET"),
    csrfPreventionToken: read("CSRF_PREVENTION_TOKEN"),
    minTls: read("MIN_TLS"),
    caCertificate: read("CA_CERTIFICATE"),
    fingerprints: list("FINGERPRINTS"),
    insecure: insecure === undefined ? undefined : /^(1|t|true|yes|on)$/i.test(insecure),
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

/** Every mistake that shows without a request. No message repeats a secret. */
export function settingsProblems(settings: Partial<ConnectionSettings>): SettingsProblem[] {
  return [endpointProblems, loginProblems, trustProblems, headerProblems, limitProblems]
    .flatMap((check) => [...check(settings)])
    .map(([property, message]) => ({ property, message }));
}

type Problems = Generator<[property: string, message: string]>;

function* endpointProblems({ endpoints = [] }: Partial<ConnectionSettings>): Problems {
  if (!endpoints[0]) {
    yield [
      "endpoint",
      "No endpoint is set. Run `pulumi config set proxmox:endpoint HOST`, or set PROXMOX_VE_ENDPOINT.",
    ];
  }
  for (const [index, endpoint] of endpoints.entries()) {
    try {
      if (endpoint || index > 0) parseEndpoint(endpoint);
    } catch (error) {
      yield [index === 0 ? "endpoint" : `fallbackEndpoints[${index - 1}]`, messageOf(error)];
    }
  }
}

function* loginProblems(settings: Partial<ConnectionSettings>): Problems {
  const { apiToken, authTicket, csrfPreventionToken, username, password, otp } = settings;
  if (apiToken) {
    if (parseToken(apiToken)) return;
    yield [
      "apiToken",
      "An API token has the form USER@REALM!NAME=SECRET: its full id, an equals sign and its value. " +
        "In a shell, put it in single quotes, because of the exclamation mark.",
    ];
  } else if (authTicket) {
    if (!userOfTicket(authTicket))
      yield [
        "",
        "PROXMOX_VE_AUTH_TICKET must be a ticket as /access/ticket gives it, which starts with PVE:USER@REALM:.",
      ];
    if (!/^[!-~]+$/.test(csrfPreventionToken ?? ""))
      yield ["", "PROXMOX_VE_AUTH_TICKET needs the PROXMOX_VE_CSRF_PREVENTION_TOKEN that came with it."];
  } else if (!username && !password) {
    yield [
      "apiToken",
      "No login is set. Run `pulumi config set --secret proxmox:apiToken` and paste USER@REALM!NAME=SECRET, " +
        "or set PROXMOX_VE_API_TOKEN, or give a username and a password.",
    ];
  } else {
    if (username?.includes("!")) yield ["username", "This is a token's id. Set apiToken to USER@REALM!NAME=SECRET."];
    else if (!/^\S+@[\w.-]+$/.test(username?.trim() ?? "")) {
      yield ["username", "Give the user with its realm, such as root@pam or ops@pve, here or in PROXMOX_VE_USERNAME."];
    }
    if (!password) {
      yield ["password", "Run `pulumi config set --secret proxmox:password`, or set PROXMOX_VE_PASSWORD."];
    }
    if (otp && !/^(\d[\d ]{5,9}|(totp|recovery|yubico):\S+)$/.test(otp.trim())) {
      yield ["otp", "Give the digits that the authenticator shows now, or recovery:KEY, or yubico:CODE."];
    }
  }
}

function* trustProblems({ caCertificate, fingerprints = [], minTls }: Partial<ConnectionSettings>): Problems {
  if (minTls && !/^1\.[0-3]$/.test(minTls)) yield ["", "PROXMOX_VE_MIN_TLS must be 1.0, 1.1, 1.2 or 1.3."];
  for (const [index, fingerprint] of fingerprints.entries()) {
    if (parseFingerprint(fingerprint)) continue;
    yield [`fingerprints[${index}]`, "A fingerprint is a SHA-256 sum of 32 hex pairs. `pvenode cert info` shows it."];
  }
  if (!caCertificate || isFileName(caCertificate)) return;
  try {
    certificatesIn(caCertificate);
  } catch (error) {
    yield ["caCertificate", messageOf(error)];
  }
}

function* headerProblems({ headers = {} }: Partial<ConnectionSettings>): Problems {
  const entries = Object.entries(headers);
  for (const [name, value] of entries) {
    const property = `headers[${JSON.stringify(name)}]`;
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      yield [property, "A header's name is one word, and its value one line of Latin-1 text."];
    }
    if (OWN_HEADERS.test(name)) yield [property, "The provider sets this header itself. Leave it out."];
  }
  if (entries.length > MAX_HEADERS || entries.flat().join(": ").length > MAX_HEADER_BYTES) {
    yield ["headers", `PVE has room for ${MAX_HEADERS} extra headers of ${MAX_HEADER_BYTES} bytes in all.`];
  }
}

function* limitProblems({ concurrency, vmIdRange = {}, apiToken, headers }: Partial<ConnectionSettings>): Problems {
  if (apiToken && Object.keys(headers ?? {}).some((name) => /^authorization$/i.test(name))) {
    yield ["headers", "The API token travels in the Authorization header. Leave that out, or log in with a password."];
  }
  if (concurrency !== undefined && !(Number.isInteger(concurrency) && concurrency >= 1)) {
    yield ["concurrency", "Give a whole number of tasks, 1 or more."];
  }
  const { min = LOWEST_VMID, max = HIGHEST_VMID } = vmIdRange;
  for (const [bound, id] of Object.entries({ min, max })) {
    if (Number.isInteger(id) && id >= LOWEST_VMID && id <= HIGHEST_VMID) continue;
    yield [`vmIdRange.${bound}`, `A VMID is a whole number from ${LOWEST_VMID} to ${HIGHEST_VMID}.`];
  }
  if (min > max && max >= LOWEST_VMID) yield ["vmIdRange", `min (${min}) is above max (${max}). Swap them.`];
}
