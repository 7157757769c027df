import { Agent, request } from "node:https";

/** The user agent of requests made "by hand", which tells them from the provider's in the simulator's log. */
export const BY_HAND = "by-hand";

export type RawParams = Record<string, string | number | boolean | (string | number)[] | undefined>;
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Json = any;

export interface RawReply {
  status: number;
  reason: string;
  /** Parsed JSON, or null. */
  body: Json;
  text: string;
}

const agent = new Agent({ keepAlive: true, timeout: 2000, rejectUnauthorized: false });

export function encodeForm(params: RawParams = {}) {
  const pairs = Object.entries(params).flatMap(([key, value]) =>
    [value ?? []].flat().map((item) => [key, String(typeof item === "boolean" ? Number(item) : item)]),
  );
  return new URLSearchParams(pairs).toString();
}

export function exchange(url: string, method: string, headers: Record<string, string>, body?: string | Buffer) {
  const length =
    body === undefined || "Transfer-Encoding" in headers ? {} : { "Content-Length": Buffer.byteLength(body) };
  return new Promise<RawReply>((resolve, reject) => {
    const outgoing = request(
      url,
      { method, agent, headers: { "User-Agent": BY_HAND, ...length, ...headers } },
      (response) => {
        const chunks: Buffer[] = [];
        response.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
        response.on("end", () => {
          const text = Buffer.concat(chunks).toString();
          const body = response.headers["content-type"]?.includes("json") ? JSON.parse(text) : null;
          resolve({
            status: response.statusCode,
            reason: Buffer.from(response.statusMessage, "latin1").toString(),
            body,
            text,
          });
        });
      },
    );
    outgoing.on("error", reject).end(body);
  });
}

/** A small PVE client for set-up and checks. It shares nothing with the provider's. */
export class RawApi {
  constructor(
    private readonly endpoint: () => string,
    private readonly credentials: () => Record<string, string>,
    /** Resolves with the exit status of a task. */
    private readonly waitForTask: (upid: string) => Promise<string>,
  ) {}

  /** One exchange, whatever its status. It does not wait for a task. */
  send(method: string, path: string, params?: RawParams) {
    const form = encodeForm(params);
    const url = `${this.endpoint()}/api2/json${path}`;
    if (method === "POST" || method === "PUT") {
      return exchange(
        url,
        method,
        { ...this.credentials(), "Content-Type": "application/x-www-form-urlencoded" },
        form,
      );
    }
    return exchange(form ? `${url}${path.includes("?") ? "&" : "?"}${form}` : url, method, this.credentials());
  }

  get = (path: string, params?: RawParams) => this.call("GET", path, params);
  post = (path: string, params?: RawParams) => this.call("POST", path, params);
  put = (path: string, params?: RawParams) => this.call("PUT", path, params);
  delete = (path: string, params?: RawParams) => this.call("DELETE", path, params);

  /** The same cluster under a token: `user@realm!name=secret`. */
  withToken(apiToken: string) {
    return new RawApi(this.endpoint, () => ({ Authorization: `PVEAPIToken=${apiToken}` }), this.waitForTask);
  }

  async login(username: string, password: string) {
    const anonymous = new RawApi(this.endpoint, () => ({}), this.waitForTask);
    const { ticket, CSRFPreventionToken } = await anonymous.post("/access/ticket", { username, password });
    return new RawApi(
      this.endpoint,
      () => ({ Cookie: `PVEAuthCookie=${ticket}`, CSRFPreventionToken }),
      this.waitForTask,
    );
  }

  /** Returns `data` once its task, if any, has ended. Throws on a refusal and on a failed task. */
  private async call(method: string, path: string, params?: RawParams): Promise<Json> {
    const { status, reason, body } = await this.send(method, path, params);
    if (status !== 200) {
      throw new Error(
        `${method} ${path}: ${status} ${body?.message?.trim() ?? reason} ${body?.errors ? JSON.stringify(body.errors) : ""}`.trim(),
      );
    }
    if (typeof body.data === "string" && body.data.startsWith("UPID:")) {
      const exitStatus = await this.waitForTask(body.data);
      if (!/^(OK|WARNINGS: \d+)$/.test(exitStatus)) throw new Error(`${method} ${path}: task failed: ${exitStatus}`);
    }
    return body.data;
  }
}
