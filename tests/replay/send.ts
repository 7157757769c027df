import { encodeForm, exchange as sendRaw } from "../support/raw-api";
import type { Aliases } from "./aliases";
import { standIn } from "./files";
import type { Exchange } from "./recording";

const BOUNDARY = "recorded-boundary";

function credentials(as: string | null, aliases: Aliases): Record<string, string> {
  if (as === null) return {};
  if (as.includes("!")) return { Authorization: `PVEAPIToken=${as}=${aliases.get(`<secret:${as}>`)}` };
  return {
    Cookie: `PVEAuthCookie=${aliases.get(`<ticket:${as}>`)}`,
    CSRFPreventionToken: String(aliases.get(`<csrf:${as}>`)),
  };
}

function encode({ body, encoding, file }: Exchange["request"]): [Record<string, string>, (string | Buffer)?] {
  const form = { "Content-Type": "application/x-www-form-urlencoded" };
  if (encoding === "json") return [{ "Content-Type": "application/json" }, JSON.stringify(body)];
  if (encoding === "raw") return [{}, body ?? ""];
  if (encoding === "chunked") return [{ ...form, "Transfer-Encoding": "chunked" }, encodeForm(body)];
  if (encoding !== "multipart") return body === undefined ? [{}] : [form, encodeForm(body)];
  const part = (name: string) => `--${BOUNDARY}\r\nContent-Disposition: form-data; name="${name}"`;
  const fields = Object.entries(body).map(([name, value]) => `${part(name)}\r\n\r\n${value}\r\n`);
  const head = `${fields.join("")}${part(file.field)}; filename="${file.filename}"\r\nContent-Type: application/octet-stream\r\n\r\n`;
  const content = Buffer.concat([Buffer.from(head), standIn(file), Buffer.from(`\r\n--${BOUNDARY}--\r\n`)]);
  return [{ "Content-Type": `multipart/form-data; boundary=${BOUNDARY}` }, content];
}

export function sendRecorded(endpoint: string, { as, request: recorded }: Exchange, aliases: Aliases) {
  const request: Exchange["request"] = aliases.apply(recorded);
  const [encodingHeaders, body] = encode(request);
  const noBody = body === undefined && /^(POST|PUT)$/.test(request.method) ? "" : body;
  const headers = Object.entries({ ...credentials(as, aliases), ...encodingHeaders, ...request.headers });
  return sendRaw(
    `${endpoint}/api2/json${request.path}`,
    request.method,
    Object.fromEntries(headers.filter(([, value]) => value !== null)),
    noBody,
  );
}
