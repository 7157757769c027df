import type { IncomingHttpHeaders } from "node:http";
import { ApiError, type Caller, type Cluster } from "../core";
import { callerFor } from "./permissions";
import { accessState, splitTokenId, type User } from "./store";
import { isCsrfToken, ticketSubject } from "./tickets";

const hasExpired = (cluster: Cluster, { expire }: { expire: number }): boolean =>
  expire > 0 && expire < cluster.epoch();

export function activeUser(cluster: Cluster, userid: string): User | undefined {
  const user = accessState(cluster).users.get(userid);
  return user?.enable && !hasExpired(cluster, user) ? user : undefined;
}

function unescape(text: string): string {
  return text.replace(/%([0-9a-f]{2})/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
}

/** Finds out who sent a request, or throws a 401. A cookie overrides a token. */
export function authenticate(cluster: Cluster, method: string, headers: IncomingHttpHeaders): Caller {
  const refused = (): ApiError => new ApiError(401, "Authentication failed!");
  const ticket = /(?:^|\s)PVEAuthCookie=([^;]+)/.exec(headers.cookie ?? "")?.[1];
  if (ticket) {
    const userid = ticketSubject(cluster, unescape(ticket));
    if (!userid || !activeUser(cluster, userid)) throw refused();
    if (method !== "GET" && !isCsrfToken(cluster, userid, String(headers.csrfpreventiontoken))) {
      throw new ApiError(401, "Permission denied - invalid csrf token");
    }
    return callerFor(cluster, userid);
  }
  const credential = /(?:^|\s)PVEAPIToken[= ]([^;]+)/.exec(headers.authorization ?? "")?.[1];
  if (!credential) throw new ApiError(401, "No ticket");
  const [, id = "", secret] = /^(.*)=(.*)$/.exec(unescape(credential)) ?? [];
  const { userid, tokenid = "" } = splitTokenId(id);
  const token = activeUser(cluster, userid)?.tokens.get(tokenid);
  if (!token || token.secret !== secret || hasExpired(cluster, token)) throw refused();
  return callerFor(cluster, id);
}
