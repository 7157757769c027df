import type { ClusterCopy } from "../../../simulator/copy";
import { catalogue } from "../../catalogue";
import { Provider } from "../../lifecycle";
import { Refusal } from "../../lifecycle/findings";
import { type AttachedProviders, serveAttached } from "../../plugin/attached";
import type { CheckResult, Host } from "../../plugin/protocol";
import type { WireObject } from "../../plugin/values";
import { resolveSettings } from "../../settings";
import { version } from "../../version";
import type { StandIns } from "./stand-ins";

/** With a snapshot, a program needs no endpoint and no login. These are never contacted or sent. */
export function placeholdersFor({ login }: ClusterCopy, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const ownLogin = login.includes("!") ? { PROXMOX_VE_API_TOKEN: `${login}=unused` } : { PROXMOX_VE_USERNAME: login };
  return {
    ...(!env.PROXMOX_VE_ENDPOINT && { PROXMOX_VE_ENDPOINT: "snapshot.invalid" }),
    ...(!env.PROXMOX_VE_API_TOKEN && !env.PROXMOX_VE_USERNAME && ownLogin),
    ...(!env.PROXMOX_VE_PASSWORD && { PROXMOX_VE_PASSWORD: "unused" }),
  };
}

/** The settings that say where a provider connects to and with what. */
const CONNECTION =
  /^(endpoint|fallbackEndpoints|apiToken|username|password|otp|caCertificate|fingerprints|insecure|headers|ssh)$/;

/** Checks the real configuration, and then works with the copy's. Its working half sees none of the environment. */
class RehearsedProvider extends Provider {
  constructor(
    private readonly engine: Host,
    private readonly realEnv: NodeJS.ProcessEnv,
    private readonly standIns: StandIns,
  ) {
    super(catalogue, engine, { env: {} });
  }

  override checkConfig(news: WireObject): CheckResult {
    return new Provider(catalogue, this.engine, { env: this.realEnv }).checkConfig(news);
  }

  // eslint-disable-next-line @typescript-eslint/no-misused-promises -- The server awaits it.
  override async configure(config: WireObject): Promise<void> {
    const { settings, problems } = resolveSettings(config, this.realEnv);
    if (problems.length > 0) throw new Refusal(problems);
    const others = Object.entries(config).filter(([key]) => !CONNECTION.test(key));
    super.configure({ ...Object.fromEntries(others), ...(await this.standIns.connectionFor(settings)) });
  }
}

/**
 * The engine attaches to these instead of starting a plugin. So the rehearsal's safety does not rest on which version
 * of the plugin the project has, or on how the program configures its providers.
 */
export const serveProviders = (env: NodeJS.ProcessEnv, standIns: StandIns): Promise<AttachedProviders> =>
  serveAttached(version, (host) => new RehearsedProvider(host, env, standIns));
