import { type Config, type Fields, type Key, toConfig } from "../../fields";
import { type Known, NotAppliedError, type PlainApi, type Write } from "../../lifecycle";
import type { Pve } from "../../pve";
import type { Edit } from "./batch";
import { FaultError, type Occasion, type Role } from "./blame";
import type { Fault } from "./faults";

/** In the memo: an apply is owed. It says so if no other resource had a part in the one that failed. */
const UNAPPLIED = "@unapplied";
const ALONE = "alone";

type Stage<Session> = Edit<Session>["stage"];

/** A kind whose writes are staged. Each write gives the step to take inside a batch. */
export interface StagedApi<F extends Fields, Session> extends Pick<PlainApi<F>, "read" | "list" | "review"> {
  subject(key: Key<F>): string;
  create(key: Key<F>, write: Write<F>): Stage<Session>;
  update(key: Key<F>, write: Write<F>): Stage<Session>;
  delete(key: Key<F>, live: Readonly<Record<string, unknown>>): Stage<Session>;
  /** What the object, with these settings, has to do with a fault of its apply. */
  roleIn(fault: Fault, key: Key<F>, object: { config: Config; isDeleted: boolean }): Role;
  submit(edit: Edit<Session>, key: Key<F>, known: Known<F>): Promise<void>;
}

/** Makes every write apply itself. If an apply fails, the next `pulumi up` tries it again. */
export function selfApplying<F extends Fields, Session>(api: StagedApi<F, Session>): PlainApi<F> {
  async function apply(
    occasion: Occasion,
    key: Key<F>,
    known: Known<F> & { after: Config },
    stage: Stage<Session>,
  ): Promise<void> {
    const roleIn = (fault: Fault): Role =>
      api.roleIn(fault, key, { config: known.after, isDeleted: occasion === "delete" });
    try {
      await api.submit({ subject: api.subject(key), stage, occasion, roleIn }, key, known);
      delete known.memo[UNAPPLIED];
    } catch (error) {
      if (error instanceof NotAppliedError)
        known.memo[UNAPPLIED] = error instanceof FaultError && error.wasAlone ? ALONE : "1";
      throw error;
    }
  }
  return {
    read: (key, known) => api.read(key, known),
    create: (key, write) => apply("change", key, write, api.create(key, write)),
    update: (key, write) => apply("change", key, write, api.update(key, write)),
    async act(key, write) {
      const owed = write.memo[UNAPPLIED];
      if (owed) await apply(owed === ALONE ? "lone retry" : "shared retry", key, write, () => Promise.resolve());
    },
    async delete(key, known) {
      const live = await api.read(key, known);
      if (live) await apply("delete", key, { ...known, after: toConfig(live) }, api.delete(key, { ...live }));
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
