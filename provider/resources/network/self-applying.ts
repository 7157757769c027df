import type { Fields, Key } from "../../fields";
import { type Known, NotAppliedError, type PlainApi, type Write } from "../../lifecycle";
import type { Pve } from "../../pve";
import type { Edit } from "./batch";

/** In the memo: an apply is owed. */
const UNAPPLIED = "@unapplied";

type Stage<Session> = Edit<Session>["stage"];

/** A kind whose writes are staged. Each write gives the step to take inside a batch. */
export interface StagedApi<F extends Fields, Session> extends Pick<PlainApi<F>, "read" | "list" | "review"> {
  subject(key: Key<F>): string;
  create(key: Key<F>, write: Write<F>): Stage<Session>;
  update(key: Key<F>, write: Write<F>): Stage<Session>;
  delete(key: Key<F>, live: Readonly<Record<string, unknown>>): Stage<Session>;
  submit(edit: Edit<Session>, key: Key<F>, known: Known<F>): Promise<void>;
}

/** Makes every write apply itself. If an apply fails, the next `pulumi up` tries it again. */
export function selfApplying<F extends Fields, Session>(api: StagedApi<F, Session>): PlainApi<F> {
  async function apply(key: Key<F>, known: Known<F>, stage: Stage<Session>): Promise<void> {
    try {
      await api.submit({ subject: api.subject(key), stage }, key, known);
      delete known.memo[UNAPPLIED];
    } catch (error) {
      if (error instanceof NotAppliedError) known.memo[UNAPPLIED] = "1";
      throw error;
    }
  }
  return {
    read: (key, known) => api.read(key, known),
    create: (key, write) => apply(key, write, api.create(key, write)),
    update: (key, write) => apply(key, write, api.update(key, write)),
    async act(key, write) {
      if (write.memo[UNAPPLIED]) await apply(key, write, () => Promise.resolve());
    },
    async delete(key, known) {
      const live = await api.read(key, known);
      if (live) await apply(key, known, api.delete(key, { ...live }));
    },
    list: async () => (await api.list?.()) ?? [],
    review: (review) => api.review?.(review),
  };
}

/** One value for each cluster and name. */
export function shared<T>(pve: Pve, key: symbol, name: string, create: () => T): T {
  const values = pve.perCluster(key, () => new Map<string, T>());
  const value = values.get(name) ?? create();
  values.set(name, value);
  return value;
}
