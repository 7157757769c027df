import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

/**
 * The environment of a Pulumi CLI that keeps everything in `home`, asks no server for anything, and sees none of the
 * user's own Pulumi or Proxmox settings.
 */
export function isolatedEnvironment(engine: string, home: string): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(PULUMI_|PROXMOX_VE_|NODE_OPTIONS$)/.test(name));
  const loopback = ["127.0.0.1", "localhost", process.env.no_proxy ?? process.env.NO_PROXY].filter(Boolean).join(",");
  return {
    ...Object.fromEntries(inherited),
    PATH: `${engine}${delimiter}${process.env.PATH}`,
    no_proxy: loopback,
    NO_PROXY: loopback,
    PULUMI_HOME: join(home, "home"),
    PULUMI_BACKEND_URL: pathToFileURL(home).href,
    PULUMI_CONFIG_PASSPHRASE: "throwaway",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    PULUMI_DISABLE_REGISTRY_RESOLVE: "true",
    PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS: "true",
    // Allows --event-log.
    PULUMI_DEBUG_COMMANDS: "true",
  };
}
