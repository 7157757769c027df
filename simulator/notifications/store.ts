import { ApiError, type Cluster, defineState, type Section, splitList } from "../core";

export type EntityType = "sendmail" | "smtp" | "gotify" | "webhook" | "matcher";

export interface Entity {
  type: EntityType;
  /** Passwords, tokens and secrets included. */
  options: Section;
}

const BUILT_IN: Readonly<Record<string, Entity>> = {
  "mail-to-root": {
    type: "sendmail",
    options: { comment: "Send mails to root@pam's email address", "mailto-user": ["root@pam"] },
  },
  "default-matcher": {
    type: "matcher",
    options: { comment: "Route all notifications to mail-to-root", mode: "all", target: ["mail-to-root"] },
  },
};

/** Targets and matchers share one file, and so one set of names. */
export const entities = defineState(() => new Map(Object.entries(structuredClone(BUILT_IN))));

export function findEntity(cluster: Cluster, type: EntityType, name: string): Entity {
  const entity = entities(cluster).get(name);
  if (entity?.type === type) return entity;
  throw new ApiError(404, `${type === "matcher" ? "matcher" : "endpoint"} '${name}' not found`);
}

export function originOf(name: string, { options }: Entity): string {
  if (!Object.hasOwn(BUILT_IN, name)) return "user-created";
  const sorted = (section: Section = {}): string => JSON.stringify(Object.entries(section).sort());
  return sorted(options) === sorted(BUILT_IN[name]?.options) ? "builtin" : "modified-builtin";
}

/** What is built in cannot be removed: it returns to its first state. */
export function removeEntity(cluster: Cluster, name: string): void {
  const original = Object.hasOwn(BUILT_IN, name) ? BUILT_IN[name] : undefined;
  if (original) return void entities(cluster).set(name, structuredClone(original));
  const users = [...entities(cluster)].filter(([, { options }]) => splitList(options.target).includes(name));
  if (users.length > 0) {
    throw new ApiError(400, `cannot delete '${name}', referenced by: ${users.map(([user]) => user).join(", ")}`);
  }
  entities(cluster).delete(name);
}
