// Pulumi's generators convert from PCL, its intermediate language, and nothing converts to it from TypeScript. This
// does, for as much of TypeScript as an example needs.
import ts from "typescript";

const quoted = (text: string): string => JSON.stringify(text).replace(/([$%])\{/g, "$1$1{");

function unsupported(node: ts.Node): never {
  throw new Error(`"${node.getText()}" has no counterpart in the other languages.`);
}

/** `proxmox.ha.Rule` is `proxmox:ha:Rule`. */
function tokenOf(callee: ts.Expression): string | undefined {
  const [, module = "index", name] = /^proxmox\.(?:(\w+)\.)?(\w+?)(?:Output)?$/.exec(callee.getText()) ?? [];
  return name && `proxmox:${module}:${name}`;
}

const camelCase = (text: string): string =>
  text.replace(/[^a-z0-9]+(.?)/gi, (_, next: string) => next.toUpperCase()).replace(/^\d/, "n$&");

const ASSETS: Record<string, string> = {
  "pulumi.asset.FileAsset": "fileAsset",
  "pulumi.asset.StringAsset": "stringAsset",
  "pulumi.asset.FileArchive": "fileArchive",
};

class Translation {
  readonly configs = new Set<string>();
  readonly blocks: string[] = [];
  /** What the parameter of an `apply` stands for. PCL lifts outputs by itself. */
  private readonly parameters = new Map<string, string>();

  constructor(private readonly names: Set<string>) {}

  statement(node: ts.Statement): void {
    if (ts.isImportDeclaration(node)) return;
    if (ts.isExpressionStatement(node) && ts.isNewExpression(node.expression)) return this.resource(node.expression);
    const [{ name, initializer } = unsupported(node)] = ts.isVariableStatement(node)
      ? node.declarationList.declarations
      : [];
    if (!initializer || !ts.isIdentifier(name)) unsupported(node);
    if (initializer.getText() === "new pulumi.Config()") return;
    if (ts.isNewExpression(initializer) && tokenOf(initializer.expression))
      return this.resource(initializer, name.text);
    const value = this.expression(initializer);
    const isExported = node.getText().startsWith("export");
    this.blocks.push(isExported ? `output ${quoted(name.text)} {\nvalue = ${value}\n}` : `${name.text} = ${value}`);
  }

  private resource(node: ts.NewExpression, variable?: string): void {
    const [name, inputs, options] = node.arguments ?? [];
    const token = tokenOf(node.expression);
    if (!token || !name || !ts.isStringLiteral(name)) unsupported(node);
    const body = [
      `__logicalName = ${quoted(name.text)}`,
      ...this.attributes(inputs),
      ...(options ? ["options {", ...this.attributes(options), "}"] : []),
    ];
    const label = variable ?? this.freeName(camelCase(name.text));
    this.blocks.push(`resource ${quoted(label)} ${quoted(token)} {\n${body.join("\n")}\n}`);
  }

  private freeName(wanted: string): string {
    let name = wanted;
    for (let count = 2; this.names.has(name); count++) name = `${wanted}${count}`;
    this.names.add(name);
    return name;
  }

  private attributes(node?: ts.Expression): string[] {
    if (!node) return [];
    if (!ts.isObjectLiteralExpression(node)) unsupported(node);
    return node.properties.map((property) => {
      if (ts.isShorthandPropertyAssignment(property)) return `${property.name.text} = ${property.name.text}`;
      if (!ts.isPropertyAssignment(property)) unsupported(property);
      const key = ts.isStringLiteral(property.name) ? quoted(property.name.text) : property.name.getText();
      return `${key} = ${this.expression(property.initializer)}`;
    });
  }

  private expression(node: ts.Expression): string {
    if (ts.isStringLiteralLike(node)) return quoted(node.text);
    if (/^(-?[\d.]+|true|false)$/.test(node.getText())) return node.getText();
    if (ts.isIdentifier(node)) return this.parameters.get(node.text) ?? node.text;
    if (ts.isArrayLiteralExpression(node)) return `[${node.elements.map((item) => this.expression(item)).join(", ")}]`;
    if (ts.isObjectLiteralExpression(node)) return `{\n${this.attributes(node).join("\n")}\n}`;
    if (ts.isPropertyAccessExpression(node)) return `${this.expression(node.expression)}.${node.name.text}`;
    if (ts.isElementAccessExpression(node))
      return `${this.expression(node.expression)}[${this.expression(node.argumentExpression)}]`;
    if (ts.isTaggedTemplateExpression(node) && node.tag.getText() === "pulumi.interpolate")
      return this.expression(node.template);
    if (ts.isTemplateExpression(node)) {
      const text = (part: ts.TemplateLiteralLikeNode): string => quoted(part.text).slice(1, -1);
      const spans = node.templateSpans.map((span) => `\${${this.expression(span.expression)}}${text(span.literal)}`);
      return `"${text(node.head)}${spans.join("")}"`;
    }
    return ts.isCallExpression(node) || ts.isNewExpression(node) ? this.call(node) : unsupported(node);
  }

  private call(node: ts.CallExpression | ts.NewExpression): string {
    const { expression: callee } = node;
    const [argument] = node.arguments ?? [];
    const token = tokenOf(callee);
    if (token && ts.isCallExpression(node)) {
      const name = this.freeName("result");
      this.blocks.push(`${name} = invoke(${quoted(token)}, ${argument ? this.expression(argument) : "{}"})`);
      return name;
    }
    if (!argument || !ts.isPropertyAccessExpression(callee)) unsupported(node);
    const builtIn = callee.getText() === "pulumi.secret" ? "secret" : ASSETS[callee.getText()];
    if (builtIn) return `${builtIn}(${this.expression(argument)})`;

    const method = callee.name.text;
    if (/^require(Secret)?$/.test(method) && ts.isStringLiteral(argument)) {
      const secrecy = method === "requireSecret" ? "secret = true\n" : "";
      this.configs.add(`config ${quoted(argument.text)} "string" {\n${secrecy}}`);
      return argument.text;
    }
    if (method !== "apply" || !ts.isArrowFunction(argument) || ts.isBlock(argument.body)) unsupported(node);
    this.parameters.set(argument.parameters[0]?.name.getText() ?? "", this.expression(callee.expression));
    return this.expression(argument.body);
  }
}

export function toPcl(program: string): string {
  const { statements } = ts.createSourceFile("example.ts", program, ts.ScriptTarget.Latest, true);
  const declared = [...program.matchAll(/(?:\bconst |require(?:Secret)?\(")(\w+)/g)].map(([, name = ""]) => name);
  const translation = new Translation(new Set(declared));
  for (const statement of statements) translation.statement(statement);
  return `${[...translation.configs, ...translation.blocks].join("\n\n")}\n`;
}
