import { randomUUID } from "node:crypto";
import { badParams, type Cluster, failure, flag, int, list, route, splitList, text } from "../core";
import { overTokens } from "./guards";
import { keptText, tokenid, userid } from "./names";
import { accessState, dropAcl, editAccess, findUser, type Token } from "./store";

export const describeToken = ({ secret, ...info }: Token): object => info;

/** Perl answers with a form's values as it got them: as text. */
const echo = ({ privsep, expire }: { privsep?: number; expire?: number }): object => ({
  ...(privsep !== undefined && { privsep: String(privsep) }),
  ...(expire !== undefined && { expire: String(expire) }),
});

function findToken(cluster: Cluster, ids: { userid: string; tokenid: string }): Token {
  const token = findUser(accessState(cluster), ids.userid).tokens.get(ids.tokenid);
  if (!token) throw failure(`no such token '${ids.tokenid}' for user '${ids.userid}'`);
  return token;
}

const ids = { userid, tokenid };
const settings = { ...ids, comment: text(), expire: int(0), privsep: flag() };
const changes = { ...settings, delete: list(undefined, { only: 9 }), regenerate: flag({ only: 9 }) };

export const tokenRoutes = [
  route("GET /access/users/{userid}/token", { params: { userid }, allow: overTokens }, ({ cluster, params }) =>
    [...findUser(accessState(cluster), params.userid).tokens].map(([name, token]) => ({
      tokenid: name,
      ...describeToken(token),
    })),
  ),

  route("GET /access/users/{userid}/token/{tokenid}", { params: ids, allow: overTokens }, ({ cluster, params }) =>
    describeToken(findToken(cluster, params)),
  ),

  route(
    "POST /access/users/{userid}/token/{tokenid}",
    { params: settings, allow: overTokens },
    async ({ cluster, params }) => {
      const { comment, expire, privsep = 1 } = params;
      const { tokens } = findUser(accessState(cluster), params.userid);
      if (tokens.has(params.tokenid)) throw badParams({ tokenid: "Token already exists." });
      const token = { secret: randomUUID(), privsep, expire: expire ?? 0, comment: keptText(comment) };
      await editAccess(cluster, "generating token", () => tokens.set(params.tokenid, token));
      return {
        "full-tokenid": `${params.userid}!${params.tokenid}`,
        value: token.secret,
        info: { privsep, comment, ...echo(params) },
      };
    },
  ),

  route("PUT /access/users/{userid}/token/{tokenid}", { params: changes, allow: overTokens }, ({ cluster, params }) => {
    const token = findToken(cluster, params);
    return editAccess(cluster, "updating token info", () => {
      const undeletable = splitList(params.delete).find((key) => key !== "comment");
      if (undeletable) throw failure(`unknown option '${undeletable}'`);
      token.privsep = params.privsep ?? token.privsep;
      token.expire = params.expire ?? token.expire;
      if (params.comment !== undefined || params.delete) token.comment = keptText(params.comment);
      if (!params.regenerate) return { ...describeToken(token), ...echo(params) };
      token.secret = randomUUID();
      return { ...describeToken(token), "full-tokenid": `${params.userid}!${params.tokenid}`, value: token.secret };
    });
  }),

  route("DELETE /access/users/{userid}/token/{tokenid}", { params: ids, allow: overTokens }, ({ cluster, params }) => {
    findToken(cluster, params);
    return editAccess(cluster, "deleting token", (state) => {
      findUser(state, params.userid).tokens.delete(params.tokenid);
      dropAcl(state, ({ type, ugid }) => type === "token" && ugid === `${params.userid}!${params.tokenid}`);
    });
  }),
];
