import { anyUser, ApiError, type Caller, type Cluster, flag, required, route, text } from "../core";
import { activeUser } from "./authenticate";
import { callerFor } from "./permissions";
import { accessState } from "./store";
import { issueCsrfToken, issueTicket, ticketSubject } from "./tickets";

const CAPABILITY_AREAS = {
  vms: /^(VM\.|Permissions\.Modify)/,
  access: /^(User\.|Group\.|Permissions\.Modify)/,
  storage: /^(Datastore\.|Permissions\.Modify)/,
  nodes: /^(Sys\.|Permissions\.Modify)/,
  sdn: /^(SDN\.|Permissions\.Modify)/,
  dc: /^(Sys\.Audit|Sys\.Modify|SDN\.)/,
  mapping: /^(Mapping\.|Permissions\.Modify)/,
};

/** What the web interface uses to hide its menus. */
function capabilities(cluster: Cluster, caller: Caller): object {
  const paths = ["/", ...accessState(cluster).acl.map(({ path }) => path)];
  const held = paths.flatMap((path) => Object.keys(caller.privileges(path)));
  const within = (area: RegExp): object =>
    Object.fromEntries(held.filter((name) => area.test(name)).map((name) => [name, 1]));
  return Object.fromEntries(Object.entries(CAPABILITY_AREAS).map(([name, area]) => [name, within(area)]));
}

const params = {
  username: required(text({ maxLength: 64 })),
  password: required(text()),
  realm: text({ maxLength: 32 }),
  otp: text(),
  "tfa-challenge": text(),
  "new-format": flag(),
};

export const loginRoute = route(
  "POST /access/ticket",
  { params, allow: anyUser, login: "none" },
  ({ cluster, params }) => {
    const { password, realm, otp, "tfa-challenge": challenge } = params;
    const username = realm && !params.username.endsWith(`@${realm}`) ? `${params.username}@${realm}` : params.username;
    const user = activeUser(cluster, username);
    const refused = new ApiError(401, "authentication failure");
    const halfLogin = `!tfa!${encodeURIComponent(JSON.stringify({ totp: true }))}!${username}`;
    const session = (subject: string): object => ({
      username,
      ticket: issueTicket(cluster, subject),
      CSRFPreventionToken: issueCsrfToken(cluster, username),
    });

    if (!user) throw refused;
    if (challenge !== undefined) {
      if (ticketSubject(cluster, challenge) !== halfLogin || password !== `totp:${user.secondFactor}`) throw refused;
    } else if (ticketSubject(cluster, password) !== username) {
      if (password !== user.password) throw refused;
      if (user.secondFactor !== undefined && otp === undefined) return { ...session(halfLogin), NeedTFA: 1 };
      if (user.secondFactor !== undefined && otp?.replace(/^totp:/, "") !== user.secondFactor) throw refused;
    }
    const clustername = cluster.nodes.length > 1 ? (cluster.options.name ?? "lab") : undefined;
    return { ...session(username), cap: capabilities(cluster, callerFor(cluster, username)), clustername };
  },
);
