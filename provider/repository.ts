import manifest from "../package.json";

/** What follows from the address of the project's repository. */
export interface Publication {
  repository?: string;
  owner?: string;
  /** Where Pulumi fetches the plugin's archives by itself. */
  pluginDownloadURL?: string;
  goModule: string;
  mavenGroup: string;
}

/** The one setting: `repository.url` in package.json. */
export const repositoryUrl = (manifest as { repository?: { url?: string } }).repository?.url;

export function publicationAt(address: string | undefined): Publication {
  // The Go path names no host, so that `go get` can never fetch a stranger's module in its place.
  if (address === undefined) return { goModule: "pulumi-proxmox/sdk/go", mavenGroup: "pulumi-proxmox" };
  const [, scheme, host = "", owner = "", name] =
    /^(?:git\+)?(https?):\/\/([\w.:-]+)\/([\w.-]+)\/([\w.-]+?)(?:\.git)?\/?$/.exec(address) ?? [];
  if (!name) throw new Error(`repository.url in package.json must be https://HOST/OWNER/NAME, not "${address}".`);
  const path = `${host}/${owner}/${name}`;
  const isGitHub = host === "github.com";
  return {
    repository: `${scheme}://${path}`,
    owner,
    // Forgejo, Gitea and GitHub Enterprise keep a release's files under the second form.
    pluginDownloadURL: isGitHub
      ? `github://api.github.com/${owner}/${name}`
      : `${scheme}://${path}/releases/download/v\${VERSION}`,
    goModule: `${path}/sdk/go`,
    mavenGroup: [
      isGitHub ? "io.github" : host.replace(/:.*/, "").split(".").reverse().join("."),
      owner.toLowerCase(),
    ].join("."),
  };
}

export const publication = publicationAt(repositoryUrl);
