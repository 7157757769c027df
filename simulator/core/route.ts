import type { Caller } from "./caller";
import type { Cluster } from "./cluster";
import { forbidden } from "./errors";
import * as formats from "./formats";
import { formatted, int, type Major, type Params, text, type Validated, type Values } from "./params";
import type { SectionKind } from "./sections";
import type { Task, TaskBody } from "./tasks";

export type Method = "GET" | "POST" | "PUT" | "DELETE";

export interface UploadedFile {
  name: string;
  size: number;
  /** Kept for files up to 16 MiB. */
  content?: Buffer;
  /** In hex, by the form's `checksum-algorithm`, or else SHA-256. */
  checksum: string;
}

export interface Call<V = Values> {
  cluster: Cluster;
  caller: Caller;
  /** From the path, the query and the body, validated. */
  params: V;
  /** The node that does the work: the one in the path, or else the one that was contacted. */
  node: string;
  /** The node that was contacted. */
  entryNode: string;
  upload?: UploadedFile;
  /** Starts a task as the caller. Return it from the handler to answer with its UPID. */
  task: (type: string, id: string | number, body: TaskBody) => Task;
  /** Puts values such as `total` beside `data`. */
  attach: (extra: Readonly<Record<string, unknown>>) => void;
}

/** Throws if the caller may not use a route. As in PVE, it runs before the parameters are validated. */
export type Permission = (call: { cluster: Cluster; caller: Caller; params: Values }) => void;

interface RouteOptions<P extends Params> {
  /** Path parameters need no entry, unless they have a format of their own. */
  params?: P;
  allow: Permission;
  only?: Major;
  /** A read that needs one of pvedaemon's three workers, as every write does. */
  daemon?: boolean;
  /** Open without a login, or closed to tokens. */
  login?: "none" | "ticket";
}

export interface Route extends RouteOptions<Params> {
  method: Method;
  path: string;
  params: Params;
  handle: (call: Call) => unknown;
  /** The plain kind that it serves, by which a copy of a cluster finds the kinds. */
  sections?: SectionKind;
}

type PathNames<S extends string> = S extends `${string}{${infer Name}}${infer Rest}` ? Name | PathNames<Rest> : never;
type PathValues<S extends string, P> = {
  [K in PathNames<S>]: K extends keyof P
    ? NonNullable<P[K] extends { value?: infer T } ? T : never>
    : K extends "vmid"
      ? number
      : string;
};

const PATH_PARAMS: Params = {
  node: formatted(formats.nodeName),
  vmid: int(undefined, undefined, { format: formats.vmid }),
};

/** Declares a route such as `GET /nodes/{node}/tasks`. A last segment written `{name*}` takes the rest of the path. */
export function route<S extends `${Method} /${string}`, P extends Params = Record<never, never>>(
  signature: S,
  options: RouteOptions<P>,
  handle: (call: Call<Validated<P> & PathValues<S extends `${infer Head}*}` ? `${Head}}` : S, P> & Values>) => unknown,
): Route {
  const [method, path] = signature.split(" ") as [Method, string];
  const names = [...path.matchAll(/\{([^}*]+)\*?\}/g)].map(([, name = ""]) => name);
  const inPath = Object.fromEntries(names.map((name) => [name, PATH_PARAMS[name] ?? text()]));
  return { ...options, method, path, params: { ...inPath, ...options.params }, handle: handle as Route["handle"] };
}

const fill = (template: string, params: Values): string =>
  template.replace(/\{([^}]+)\}/g, (_, name: string) => String(params[name] ?? "")).replace(/(.)\/$/, "$1");

export const anyUser: Permission = () => undefined;

export const rootOnly: Permission = ({ caller }) => {
  if (!caller.isRoot) throw forbidden("user != root@pam");
};

/** Needs every privilege on a path such as `/vms/{vmid}`. */
export const needs =
  (path: string, ...privileges: string[]): Permission =>
  ({ caller, params }) =>
    caller.require(fill(path, params), ...privileges);

export const needsAny =
  (path: string, ...privileges: string[]): Permission =>
  ({ caller, params }) =>
    caller.requireAny(fill(path, params), ...privileges);

export const allOf =
  (...permissions: Permission[]): Permission =>
  (call) =>
    permissions.forEach((permission) => permission(call));

/** Refuses without naming a privilege, as PVE does. */
export const either =
  (...permissions: Permission[]): Permission =>
  (call) => {
    for (const permission of permissions) {
      try {
        return permission(call);
      } catch {
        continue;
      }
    }
    throw forbidden();
  };
