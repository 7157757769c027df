import { createHmac, randomBytes } from "node:crypto";
import type { Cluster } from "../core";
import { accessState } from "./store";

const LIFETIME_SECONDS = 2 * 60 * 60;

function sign(cluster: Cluster, text: string): string {
  return createHmac("sha256", accessState(cluster).ticketKey).update(text).digest("base64");
}

const stamp = (cluster: Cluster): string => cluster.epoch().toString(16).toUpperCase().padStart(8, "0");
const isFresh = (cluster: Cluster, issued: string): boolean =>
  cluster.epoch() - parseInt(issued, 16) < LIFETIME_SECONDS;

export function issueTicket(cluster: Cluster, subject: string): string {
  const text = `PVE:${subject}:${stamp(cluster)}`;
  return `${text}::${sign(cluster, text)}`;
}

/** Whom a valid ticket was issued to. */
export function ticketSubject(cluster: Cluster, ticket: string): string | undefined {
  const [, text = "", subject, issued = "", signature] = /^(PVE:(.+):([0-9A-F]{8}))::(.+)$/.exec(ticket) ?? [];
  return signature === sign(cluster, text) && isFresh(cluster, issued) ? subject : undefined;
}

export function issueCsrfToken(cluster: Cluster, userid: string): string {
  return `${stamp(cluster)}:${sign(cluster, `${stamp(cluster)}:${userid}`)}`;
}

export function isCsrfToken(cluster: Cluster, userid: string, token: string): boolean {
  const [issued = "", signature] = token.split(":");
  return signature === sign(cluster, `${issued}:${userid}`) && isFresh(cluster, issued);
}

export function expireTickets(cluster: Cluster): void {
  accessState(cluster).ticketKey = randomBytes(32);
}
