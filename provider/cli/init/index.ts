/* `pulumi-proxmox init`: sets up a project and its stack's login. It writes to the project alone. */
import { relative, resolve } from "node:path";
import { defineCommand, exitCodes, UserError } from "../command";
import { forceOption, writeFiles } from "../files";
import { connect } from "./connection";
import { hasPackage, readManifest, withAdditions } from "./manifest";
import { firstProgram, pickTemplate, programFiles } from "./program";
import { chooseStack, holdsToken, openProject, projectFiles, stackFile } from "./project";
import { chooseRuntime, packageManagerOf, packagesFor, RUNTIMES, runtimeSetting } from "./runtime";
import { setUpStack } from "./stack";

export const command = defineCommand({
  description: [
    "Sets up the Pulumi project in FOLDER, or in this one. An existing project keeps its program, and gains only the",
    "plugin's entry and the connection. In a terminal, it asks for whatever the options leave out.",
  ].join("\n"),
  positionals: ["[FOLDER]"],
  options: {
    endpoint: { type: "string", placeholder: "HOST", description: "A node's name or URL (or PROXMOX_VE_ENDPOINT)" },
    "api-token": {
      type: "string",
      placeholder: "TOKEN",
      description: "USER@REALM!NAME=SECRET, stored encrypted (PROXMOX_VE_API_TOKEN is used, and not stored)",
    },
    fingerprint: {
      type: "string",
      placeholder: "SHA256",
      description: "The certificate to pin, from `pvenode cert info`",
    },
    template: {
      type: "string",
      placeholder: "NAME",
      description: "The template for the first program, by name or VMID",
    },
    stack: {
      type: "string",
      placeholder: "NAME",
      description: "The stack to configure (default: the only one, or dev)",
    },
    runtime: {
      type: "string",
      placeholder: "NAME",
      choices: RUNTIMES,
      description: "What runs a new project's TypeScript (default: the quickest); only ts-node checks types",
    },
    force: forceOption,
  },
  examples: [
    "pulumi-proxmox init",
    `pulumi-proxmox init --endpoint pve1 --fingerprint "$FINGERPRINT" --template ubuntu-2404`,
  ],

  async run({ options, positionals, json, terminal }) {
    const folder = resolve(positionals[0] ?? ".");
    const manifest = await readManifest(folder);
    const manager = packageManagerOf(folder);
    const isModule = manifest.values.type === "module";
    const runtime = chooseRuntime(options.runtime, manager, isModule);
    const project = await openProject(folder, runtimeSetting(runtime, isModule));
    const stack = await chooseStack(project, terminal, options.stack);
    const connection = await connect(terminal, { ...options, apiToken: options["api-token"] });
    const { version } = await connection.pve.version();
    terminal.note(`Connected to Proxmox VE ${version} as ${connection.pve.principal}.`);

    const token = connection.tokenToStore;
    if (token !== undefined && !options.force && (await holdsToken(project, stack))) {
      const replaces = terminal.interactive && (await terminal.confirm(`The stack ${stack} has a token. Replace it?`));
      if (!replaces)
        throw new UserError(`The stack ${stack} has a token, so nothing was written. Pass --force to replace it.`);
    }
    const template = project.isNew ? await pickTemplate(connection.pve, terminal, options.template) : undefined;
    const files = [
      ...projectFiles(project, terminal),
      await stackFile(project, stack, connection),
      ...(project.isNew ? programFiles(folder, firstProgram(template)) : []),
      ...withAdditions(manifest, {
        ...(project.isNew && packagesFor(runtime, isModule)),
        scripts: {
          ...(project.isNew && { check: "tsc --noEmit" }),
          // pnpm and bun do not run the package's own.
          ...(hasPackage(manifest, "pulumi-proxmox") && { postinstall: "pulumi-proxmox install-plugin" }),
        },
      }),
    ];
    const written = (await writeFiles(terminal, files, options)).map((path) => relative(process.cwd(), path));
    for (const path of written) terminal.note(`Wrote ${path}`);

    const { selected, tokenStored } = await setUpStack(terminal, folder, stack, token);
    const tokenIsOwed = token !== undefined && !tokenStored;
    const next = [
      positionals[0] && `cd ${positionals[0]}`,
      project.isNew && `${runtime === "bun" ? "bun" : manager} install`,
      !selected && `pulumi stack select --create ${stack}`,
      tokenIsOwed && "pulumi config set --secret proxmox:apiToken",
      "pulumi up",
    ].filter((step) => typeof step === "string");

    const { endpoint, fingerprint } = connection;
    if (json)
      terminal.printJson({ endpoint, fingerprint, stack, template: template?.vmid, written, tokenStored, next });
    else terminal.print(`\nNext:\n${next.map((step) => `  ${step}`).join("\n")}`);
    return tokenIsOwed ? exitCodes.failure : exitCodes.success;
  },
});
