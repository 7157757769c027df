import { anyUser, failure, formatted, needs, needsAny, required, route, text } from "../core";
import { groupName, keptText } from "./names";
import { accessState, type AccessState, dropAcl, editAccess } from "./store";

function findGroup({ groups }: AccessState, groupid: string): { comment?: string } {
  const group = groups.get(groupid);
  if (!group) throw failure(`group '${groupid}' does not exist`);
  return group;
}

const membersOf = ({ users }: AccessState, groupid: string): string[] =>
  [...users].filter(([, { groups }]) => groups.has(groupid)).map(([name]) => name);

const id = { groupid: required(formatted(groupName)) };
const write = { params: { ...id, comment: text() }, allow: needs("/access/groups", "Group.Allocate") };

export const groupRoutes = [
  route("GET /access/groups", { allow: anyUser }, ({ cluster, caller }) =>
    [...accessState(cluster).groups]
      .filter(([groupid]) => caller.hasAny(`/access/groups/${groupid}`, "User.Modify", "Sys.Audit", "Group.Allocate"))
      .map(([groupid, group]) => ({
        groupid,
        ...group,
        users: membersOf(accessState(cluster), groupid).sort().join(","),
      })),
  ),

  route(
    "GET /access/groups/{groupid}",
    { params: id, allow: needsAny("/access/groups", "Sys.Audit", "Group.Allocate") },
    ({ cluster, params }) => ({
      ...findGroup(accessState(cluster), params.groupid),
      members: membersOf(accessState(cluster), params.groupid),
    }),
  ),

  route("POST /access/groups", write, ({ cluster, params }) =>
    editAccess(cluster, "create group", ({ groups }) => {
      if (groups.has(params.groupid)) throw failure(`group '${params.groupid}' already exists`);
      groups.set(params.groupid, { comment: keptText(params.comment) });
    }),
  ),

  route("PUT /access/groups/{groupid}", write, ({ cluster, params }) =>
    editAccess(cluster, "update group", (state) => {
      const group = findGroup(state, params.groupid);
      if (params.comment !== undefined) group.comment = keptText(params.comment);
    }),
  ),

  route("DELETE /access/groups/{groupid}", { ...write, params: id }, ({ cluster, params }) =>
    editAccess(cluster, "delete group", (state) => {
      findGroup(state, params.groupid);
      state.groups.delete(params.groupid);
      for (const { groups } of state.users.values()) groups.delete(params.groupid);
      dropAcl(state, ({ type, ugid }) => type === "group" && ugid === params.groupid);
    }),
  ),
];
