import { compileFunction } from "node:vm";
import { transformSync } from "@swc/core";
import { UNKNOWN } from "../../provider/plugin/values";

export interface Call {
  /** "index:Pool" or "access:getUser" */
  token: string;
  /** A resource's Pulumi name. */
  name?: string;
  inputs: Record<string, unknown>;
}

/** Stands for whatever only a deployment would know. Anything done to it gives itself. */
const unknown = new Proxy(function () {}, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => UNKNOWN : key === "__esModule" || unknown),
  apply: () => unknown,
  construct: () => unknown,
});

function toWire(value) {
  if (value === unknown || (typeof value === "string" && value.includes(UNKNOWN))) return UNKNOWN;
  if (Array.isArray(value)) return value.map(toWire);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, toWire(item)]));
}

/** Runs a program with no engine and no other module, and gives the resources and function calls that it makes. */
export function dryRun(program: string) {
  const calls: Call[] = [];
  const member = (path: string[]) => {
    const token = (path.length === 1 ? ["index", ...path] : path).join(":").replace(/Output$/, "");
    const record = (inputs = {}, name?: string) => (calls.push({ token, name, inputs: toWire(inputs) }), unknown);
    return new Proxy(function () {}, {
      get: (_, key: string) => key === "__esModule" || member([...path, key]),
      apply: (_, __, [args]) => record(args),
      construct: (_, [name, inputs]) => record(inputs, name),
    });
  };
  const { code } = transformSync(program, { jsc: { parser: { syntax: "typescript" } }, module: { type: "commonjs" } });
  compileFunction(code, ["require", "exports"])((name) => (name === "pulumi-proxmox" ? member([]) : unknown), {});
  return calls;
}
