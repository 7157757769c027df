import { dataProblem } from "../../provider/resources/vm/nocloud/data";
import { script } from "../support/script";
import { OVERSIZED_YAML } from "./support/oversized-yaml";
import { heading, judge } from "./support/report";
import { secondsOf } from "./support/server";

script(async () => {
  const seconds: number[] = [];
  for (const [name, text] of OVERSIZED_YAML) {
    const refuse = async (): Promise<void> => {
      if (!(await dataProblem("userData", text))) throw new Error(`YAML with ${name} was not refused.`);
    };
    seconds.push(await secondsOf(refuse));
  }
  heading("Refusing cloud-init YAML beyond the limits");
  judge(`The slowest of ${seconds.length} kinds`, Math.max(...seconds), "at most", 1, " s");
});
