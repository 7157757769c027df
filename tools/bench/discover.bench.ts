import { script } from "../support/script";
import { GUESTS, withManyGuests } from "./support/many-guests";
import { heading, inSeconds, median, row } from "./support/report";

const runs = 3;

script(() =>
  withManyGuests(async (command, simulator) => {
    const seconds: number[] = [];
    for (let round = 0; round < runs; round++) {
      const started = performance.now();
      const printed = await command("discover", "--dry-run", "--json");
      seconds.push((performance.now() - started) / 1000);
      const found = (JSON.parse(printed) as { resources: unknown[] }).resources.length;
      if (found !== GUESTS) throw new Error(`discover found ${found} of ${GUESTS} guests.`);
    }
    heading(`\`pulumi-proxmox discover\`, median of ${runs} runs`);
    row(`${GUESTS} guests on 3 nodes`, `${inSeconds(median(seconds))}, ${simulator.requests.length / runs} requests`);
  }),
);
