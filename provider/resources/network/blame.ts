import { NotAppliedError } from "../../lifecycle";
import type { Pve } from "../../pve";
import type { Fault } from "./faults";

/**
 * What a resource has to do with a fault. A `suspect` may have caused it. A `victim` has not, but its change is not in
 * effect. One that is `concerned` is only told. A `bystander` is none of these.
 */
export type Role = "cause" | "suspect" | "victim" | "concerned" | "bystander";

/** Why a resource applies. It retries after a failure that it had alone, or shared with others. */
export type Occasion = "change" | "delete" | "lone retry" | "shared retry";

export interface Party {
  readonly occasion: Occasion;
  readonly pve: Pve;
  roleIn(fault: Fault): Role;
}

/** An apply that went through and left something wrong. */
export class FaultError extends NotAppliedError {
  constructor(
    message: string,
    readonly wasAlone: boolean,
  ) {
    super(message);
  }
}

/**
 * Pulumi stops at the first failure and deletes last. A resource that kept failing for another's fault would keep the
 * run from ever reaching the change that mends it, so only the cause fails again and again.
 */
const FAILS_ON: Readonly<Record<Role, readonly Occasion[]>> = {
  cause: ["change", "delete", "lone retry", "shared retry"],
  suspect: ["change", "delete", "lone retry"],
  victim: ["change"],
  concerned: [],
  bystander: [],
};

const LEADS: Partial<Record<Role, string>> = { suspect: "Applied again, and still: ", concerned: "" };

const WARNED = Symbol("the faults that this run has warned of");

/** The error of each party to an apply. A fault that fails nobody is a warning. */
export function blame(parties: readonly Party[], faults: readonly Fault[], remedy: string): (Error | undefined)[] {
  const fails = (party: Party, fault: Fault): boolean =>
    fault.kind === "unreached" || FAILS_ON[party.roleIn(fault)].includes(party.occasion);
  for (const fault of faults.filter((one) => !parties.some((party) => fails(party, one)))) {
    // Most nodes have no use for FRR.
    const party =
      parties.find((one) => one.roleIn(fault) !== "bystander") ?? (fault.kind === "frr" ? undefined : parties[0]);
    const warned = party?.pve.perCluster(WARNED, () => new Set<string>());
    if (!party || !warned || warned.has(fault.message)) continue;
    warned.add(fault.message);
    party.pve.warn((LEADS[party.roleIn(fault)] ?? "Not caused by this resource: ") + fault.message);
  }
  return parties.map((party) => {
    const own = faults.filter((fault) => fails(party, fault));
    if (own.length === 0) return undefined;
    return new FaultError([...own.map(({ message }) => message), remedy].join("\n"), parties.length === 1);
  });
}
