import type { Sent } from "./codec";
import type { ListRequest, ListResponse } from "./messages";
import type { ResourceProvider } from "./protocol";
import { unwrap } from "./values";

/** PVE's lists have no pages, so a continuation token is the number of results that have been sent. */
export async function listPage(
  provider: ResourceProvider,
  { token, query = {}, limit, pageSize, continuationToken }: ReturnType<typeof ListRequest.decode>,
): Promise<Sent<typeof ListResponse>[]> {
  const { values, unknown } = unwrap(query);
  if (unknown.length > 0) return [{ computed: {} }];
  if (!/^\d*$/.test(continuationToken)) throw new Error("The continuation token is not ours. List from the start.");
  if (!provider.list) throw new Error("This provider lists nothing.");
  const wanted = (await provider.list(token, values)).slice(0, limit > 0 ? limit : undefined);
  const start = Number(continuationToken);
  const end = pageSize > 0 ? start + pageSize : wanted.length;
  return [
    ...wanted.slice(start, end).map(({ id, name = "" }) => ({ result: { id, name } })),
    ...(end < wanted.length ? [{ continuation: { continuationToken: String(end) } }] : []),
  ];
}
