import type { RequestSummary } from "./errors";

const ROOT_ONLY = /only root (can|may)|only allowed for root@pam|user != root@pam/i;
const NAMED_PRIVILEGE = /Permission check failed \((\/[^,]*), ([\w.|]+)\)/;

/** What to do about a refusal for lack of rights; undefined if the reason is another one. */
export function permissionAdvice(reason: string, principal: string, request?: RequestSummary): string | undefined {
  if (ROOT_ONLY.test(reason)) {
    const obstacle = principal.includes("!") ? "a token is not enough, not even one of root's" : "no role grants it";
    return (
      `PVE allows this to root@pam alone: ${obstacle}. ` +
      `Give this resource a provider with username root@pam and its password, or leave the setting out.`
    );
  }
  if (/not available with API token/.test(reason)) {
    return "A token is not enough for this call. Give this resource a provider with a username and a password.";
  }
  const [, path, privileges] = NAMED_PRIVILEGE.exec(reason) ?? [];
  if (path && privileges) return grantAdvice(principal, path, privileges.split("|"));
  return /Permission check failed/.test(reason) ? unnamedAdvice(principal, request) : undefined;
}

/** The `pveum` commands that give a login privileges on a path. */
export function grantAdvice(principal: string, path: string, privileges: readonly string[]): string {
  const [user = principal, token] = principal.split("!");
  const role = `Pulumi-${privileges.length > 2 ? `${privileges[0]}-etc` : privileges.join("-")}`;
  const list = privileges.join(",");
  const grantees = [
    ...(user === "root@pam" ? [] : [`--users ${shellWord(user)}`]),
    ...(token ? [`--tokens ${shellWord(principal)}`] : []),
  ];
  return [
    `${principal} needs ${privileges.join(" or ")} on ${path}. To grant it, run on a PVE node:`,
    `  pveum role add ${role} --privs ${list}`,
    `  pveum acl modify ${shellWord(path)} --roles ${role} ${grantees.join(" ")}`,
    ...(token ? ["A privilege-separated token has only the rights that both it and its user hold."] : []),
    "Such an entry hides the roles inherited from higher paths. If one applies here, extend that role instead:",
    `  pveum role modify ROLE --append 1 --privs ${list}`,
  ].join("\n");
}

/** PVE names no privilege where several would do. */
function unnamedAdvice(principal: string, request?: RequestSummary): string {
  const { pool, vmid, newid } = request?.params ?? {};
  const source = /\/(?:qemu|lxc)\/(\d+)\/clone$/.exec(request?.path ?? "")?.[1];
  if (source || (vmid && /\/(qemu|lxc)$/.test(request?.path ?? ""))) {
    const allocate = grantAdvice(principal, pool ? `/pool/${String(pool)}` : "/vms", ["VM.Allocate"]);
    const target = `Creating guest ${String(newid ?? vmid)} takes VM.Allocate on its id or its pool`;
    return `${target}${source ? `, and VM.Clone on /vms/${source}` : ""}.\n${allocate}`;
  }
  const [user = principal, token] = principal.split("!");
  const command = token ? `token permissions ${shellWord(user)} ${token}` : `permissions ${shellWord(user)}`;
  return `PVE does not say which privilege ${principal} lacks. See those that it has with: pveum user ${command}`;
}

function shellWord(text: string): string {
  return /^[\w@./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
