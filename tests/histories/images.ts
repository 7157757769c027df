/** Histories in which clones follow a baked template, and run commands. */
import fc from "fast-check";
import { scriptAllGuests } from "../../simulator/qemu";
import { type Program, declare, ref } from "../support/program";
import { type History, historyOf } from "./history";

export const IMAGE_EDITS = ["newImage", "brokenImage", "failingBake", "newCommand"] as const;

export interface Image {
  /** What its bake runs. */
  script: string;
  command: number;
}

/** The seed's own history, in which the first guest follows the image, and most rounds also change that. */
export function imageHistoryOf(seed: number): History {
  const { guests, rounds } = historyOf(seed);
  const drawn = fc.constantFrom("newImage", "newImage", undefined, ...IMAGE_EDITS);
  const extras = fc.sample(fc.tuple(drawn, fc.nat(14)), { seed, numRuns: rounds.length, unbiased: true });
  return {
    guests: guests.map((guest, index) =>
      index === 0 || guest.kind === "clone" ? { ...guest, kind: "clone", follows: true } : guest,
    ),
    rounds: rounds.map((round, index) => {
      const [edit, write] = extras[index];
      if (!edit) return round;
      // A bake and a rebuild take more writes than other updates.
      const disturbance = round.disturbance && { ...round.disturbance, write: 2 * write };
      return { ...round, disturbance, edits: [{ ...round.edits[0], do: edit }, ...round.edits.slice(1)] };
    }),
  } as History;
}

export function editImage(image: Image, edit: (typeof IMAGE_EDITS)[number], unique: number) {
  if (edit === "newCommand") image.command = unique;
  else image.script = `${edit} ${unique}`;
}

/** A failing bake exits with 1, and a broken image boots without its agent. */
export function scriptImages({ cluster }) {
  scriptAllGuests(cluster, {
    run({ script }, os) {
      if (script.startsWith("brokenImage")) os.scriptDisk({ agentInstalled: false });
      return { exitcode: script.startsWith("failingBake") ? 1 : 0 };
    },
  });
}

export const bakedBase = ({ script }: Image): Program => ({
  base: declare("VirtualMachine", {
    clone: { name: "ubuntu" },
    template: true,
    agent: { enabled: true },
    provision: [{ run: script }],
    onSourceChange: "rebuild",
  }),
});

export const following = ({ command }: Image) => ({
  clone: { vmId: ref("base", "vmId") },
  sourceRevision: ref("base", "revision"),
  onSourceChange: "rebuild",
  rebootGroup: "fleet",
  waitFor: { agent: true, timeout: "10s" },
  provision: [{ run: `step ${command}` }],
});
