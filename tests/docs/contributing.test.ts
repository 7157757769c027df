import { readFileSync } from "node:fs";
import { compileFunction } from "node:vm";
import { transformSync } from "@swc/core";
import { resources } from "../../provider/resources";
import { qemuModule } from "../../simulator/qemu";
import { inRoot } from "../../tools/paths";
import { lifecycleTests } from "../support/scenario";

// Not through ./pages, which would build the get functions of the real resource.
const blocks = readFileSync(inRoot("docs/contributing.md"), "utf8").split(/^```\w*$/m);

/** The export of the page's code block that has it, as if the block were a file in the folder. */
function exportOf(name: string, folder: string) {
  const source = blocks.find((block) => block.includes(`export const ${name}`));
  const { code } = transformSync(source, {
    jsc: { parser: { syntax: "typescript" }, target: "es2022" },
    module: { type: "commonjs" },
  });
  const exported = {};
  compileFunction(code, ["require", "exports", "expect"])(
    (path: string) => jest.requireActual(inRoot(folder, path)),
    exported,
    expect,
  );
  return exported[name];
}

// The page's short forms take the place of the real resource and its routes.
const kind = exportOf("cpuModel", "provider/resources/cluster");
const routes = exportOf("cpuModelRoutes", "simulator/qemu");
Object.assign(resources, { [resources.findIndex(({ token }) => token === kind.token)]: kind });
qemuModule.routes = [...qemuModule.routes.filter(({ path }) => !path.startsWith(routes[0].path)), ...routes];

lifecycleTests([exportOf("cpuModels", "tests/cluster")]);
