import { readSnapshot } from "../../provider/cli/snapshot/file";
import { startSimulator } from "../../simulator";
import { allGuests } from "../../simulator/guests/store";
import { inRoot } from "../paths";
import { script } from "../support/script";
import { GUESTS, withManyGuests } from "./support/many-guests";
import { heading, judge, median, row } from "./support/report";
import { secondsOf } from "./support/server";

const runs = 3;
const file = inRoot(".cache/bench-snapshot.json");

script(() =>
  withManyGuests(async (command, original) => {
    const copyOnce = async (): Promise<void> => {
      await command("snapshot", "--out", file, "--force");
      const copy = await startSimulator({ copy: await readSnapshot(file) });
      const found = allGuests(copy.cluster).length;
      await copy.stop();
      if (found !== GUESTS) throw new Error(`The copy has ${found} of ${GUESTS} guests.`);
    };
    const seconds: number[] = [];
    for (let round = 0; round < runs; round++) seconds.push(await secondsOf(copyOnce));
    heading(`\`pulumi-proxmox snapshot\` and the start of its copy, median of ${runs} runs`);
    judge(`${GUESTS} guests on 3 nodes`, median(seconds), "at most", 10, " s");
    row("Requests", String(original.requests.length / runs));
  }),
);
