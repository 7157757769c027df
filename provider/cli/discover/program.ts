// Pulumi's own import code takes any text that equals another resource's name for a reference to it, and leaves the
// real references as text. This writes the program that a person would have.
import { type Path, formatPath, isTree, secretPaths } from "../../fields";
import { resources as kinds } from "../../resources";
import { linker, type Named } from "./links";
import { displayName } from "./report";

const WIDTH = 100;
const RESERVED =
  /^(arguments|await|break|case|catch|class|const|continue|debugger|default|delete|do|else|enum|eval|export|exports|extends|false|finally|for|function|if|implements|import|in|instanceof|interface|let|module|new|null|package|private|protected|public|require|return|static|super|switch|this|throw|true|try|typeof|undefined|var|void|while|with|yield)$/;

function variableOf({ name }: Named): string {
  const variable = name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  return RESERVED.test(variable) ? `${variable}_` : variable;
}

/** Written plainly, `__proto__` would set the object's prototype. */
const keyOf = (key: string): string =>
  key === "__proto__" ? '["__proto__"]' : /^[a-z_$][\w$]*$/i.test(key) ? key : JSON.stringify(key);

/** On one line if it fits, and else an item on each. */
function enclosed([open, close]: "[]" | "{}", items: string[], { broken = false } = {}): string {
  const padding = open === "{" && items.length > 0 ? " " : "";
  const line = `${open}${padding}${items.join(", ")}${padding}${close}`;
  if (items.length === 0 || (!broken && line.length <= WIDTH - 20 && !line.includes("\n"))) return line;
  return `${open}\n${items.map((item) => `  ${item.replaceAll("\n", "\n  ")},\n`).join("")}${close}`;
}

/** An object without fields declares that the device is there. */
const explanationOf = ([group]: Path): string =>
  group === "cdroms" ? "/* a drive with no image in it */" : "/* present, with PVE's defaults */";

interface Statement {
  text: string;
  hasSecrets: boolean;
}

/** The resources as TypeScript, each after those that it refers to. */
export function programOf(resources: readonly Named[]): { code: string; hasSecrets: boolean } {
  const linkOf = linker(resources);
  const statements = new Map<Named, Statement>();
  const started = new Set<Named>();
  const referred = new Set<Named>();

  function declare(resource: Named): void {
    if (started.has(resource)) return;
    started.add(resource);
    const { token, name, inputs } = resource;
    const fields = kinds.find((kind) => kind.token === token)?.fields ?? {};
    const secrets = secretPaths(fields, inputs).map(formatPath);

    function written(value: unknown, path: Path): string {
      const plain = literal(value, path);
      return secrets.includes(formatPath(path)) ? `pulumi.secret(${plain})` : plain;
    }

    function literal(value: unknown, path: Path): string {
      if (Array.isArray(value))
        return enclosed(
          "[]",
          value.map((item, index) => written(item, [...path, index])),
        );
      if (isTree(value)) {
        const entries = Object.entries(value).filter(([, item]) => item !== undefined);
        if (entries.length === 0 && path.length > 0) return `{ ${explanationOf(path)} }`;
        const items = entries.map(([key, item]) => `${keyOf(key)}: ${written(item, [...path, key])}`);
        return enclosed("{}", items, { broken: path.length === 0 && items.length > 2 });
      }
      const link = linkOf(resource, path, value);
      if (link) declare(link.target);
      // In a circle, the target is still being written.
      if (!link || !statements.has(link.target)) return JSON.stringify(value);
      referred.add(link.target);
      return `${variableOf(link.target)}.${link.output}`;
    }

    const text = `new proxmox.${displayName(token)}(${JSON.stringify(name)}, ${literal(inputs, [])}, { protect: true });`;
    statements.set(resource, { text, hasSecrets: secrets.length > 0 });
  }

  resources.forEach(declare);
  const hasSecrets = [...statements.values()].some((statement) => statement.hasSecrets);
  const imports = [
    ...(hasSecrets ? ['import * as pulumi from "@pulumi/pulumi";'] : []),
    'import * as proxmox from "pulumi-proxmox";',
  ];
  const body = [...statements].map(([resource, { text }]) =>
    referred.has(resource) ? `const ${variableOf(resource)} = ${text}` : text,
  );
  return { code: `${[imports.join("\n"), ...body].join("\n\n")}\n`, hasSecrets };
}
