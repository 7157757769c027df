import { createCipheriv, pbkdf2Sync, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Configuration } from "./real-stack";
import type { Exported, Resource } from "./state";

const SECRET = { signature: "4dabf18193072939515e22adb298388d", value: "1b47061264138c4ac30d75fd1eb44270" };
/** Settings that would bring in the real backend, or the user's own choice of targets. */
const REPLACED_VARIABLES =
  /^PULUMI_(CONFIG_PASSPHRASE_FILE|ACCESS_TOKEN|STACK|OPTION_(?!REFRESH$|PARALLEL$).*|(DIY|SELF_MANAGED)_.*|ENABLE_STREAMING_JSON_PREVIEW)$/;

/**
 * A file backend and a Pulumi home in a temporary folder. Secrets are written only under a passphrase that exists in
 * memory alone, in the format of Pulumi's passphrase provider, so a killed run leaves none that can be read.
 */
export class ScratchBackend {
  readonly env: NodeJS.ProcessEnv;
  readonly configFile: string;
  private readonly folder = mkdtempSync(join(tmpdir(), "pulumi-proxmox-rehearsal-"));
  private readonly key: Buffer;
  private readonly salt: string;

  constructor(realEnv: NodeJS.ProcessEnv) {
    const passphrase = randomBytes(32).toString("hex");
    const salt = randomBytes(8);
    this.key = pbkdf2Sync(passphrase, salt, 1_000_000, 32, "sha256");
    this.salt = `v1:${salt.toString("base64")}:${this.encrypt("pulumi")}`;
    this.configFile = join(this.folder, "config.json");

    const home = join(this.folder, "home");
    const plugins = resolve(realEnv.PULUMI_HOME ?? join(homedir(), ".pulumi"), "plugins");
    mkdirSync(home);
    if (existsSync(plugins)) symlinkSync(plugins, join(home, "plugins"), "junction");
    this.write(".pulumi/meta.yaml", { version: 1 });
    this.env = {
      ...Object.fromEntries(Object.entries(realEnv).filter(([name]) => !REPLACED_VARIABLES.test(name))),
      PULUMI_HOME: home,
      PULUMI_BACKEND_URL: pathToFileURL(this.folder).href,
      PULUMI_CONFIG_PASSPHRASE: passphrase,
      PULUMI_SKIP_UPDATE_CHECK: "true",
      PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS: "true",
    };
  }

  writeConfig(config: Configuration): void {
    const secure = (value: unknown): unknown => {
      if (typeof value === "string") return { secure: this.encrypt(value) };
      if (typeof value !== "object" || value === null) return value;
      if (Array.isArray(value)) return value.map(secure);
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, secure(item)]));
    };
    const entries = Object.entries(config).map(([key, { value = "", objectValue = value, secret }]) => [
      key,
      secret ? secure(objectValue) : objectValue,
    ]);
    this.write("config.json", { encryptionsalt: this.salt, config: Object.fromEntries(entries) as object });
  }

  writeState(project: string, stack: string, { version, features, deployment }: Exported, resources: Resource[]): void {
    const latest = { ...deployment, resources, secrets_providers: { type: "passphrase", state: { salt: this.salt } } };
    const checkpoint = { stack: `organization/${project}/${stack}`, latest };
    this.write(join(".pulumi/stacks", project, `${stack}.json`), { version, features, checkpoint });
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  private encrypt(text: string): string {
    const nonce = randomBytes(12);
    const cipher = createCipheriv("aes-256-gcm", this.key, nonce);
    const sealed = Buffer.concat([cipher.update(text), cipher.final(), cipher.getAuthTag()]);
    return `v1:${nonce.toString("base64")}:${sealed.toString("base64")}`;
  }

  private write(name: string, content: object): void {
    const text = JSON.stringify(content, (_key, value: Record<string, unknown> | null) =>
      value?.[SECRET.signature] === SECRET.value && typeof value.plaintext === "string"
        ? { [SECRET.signature]: SECRET.value, ciphertext: this.encrypt(value.plaintext) }
        : value,
    );
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}
