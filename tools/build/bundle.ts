import { type BuildOptions, build } from "esbuild";
import { inRoot, root } from "../paths";

export interface Bundle {
  code: string;
  /** The project's own files that went in. */
  sources: string[];
  /** Folders of the libraries that went in. */
  libraries: string[];
}

export async function bundle(entry: string, options: BuildOptions = {}): Promise<Bundle> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    platform: "node",
    target: "node20",
    // ssh2 falls back to plain JavaScript without its native addons.
    external: ["*.node", "cpu-features"],
    logLevel: "silent",
    ...options,
    write: false,
    metafile: true,
  });
  const inputs = Object.keys(metafile.inputs);
  const libraryOf = (path: string): string[] => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [];
  return {
    code: outputFiles.map(({ text }) => text).join(""),
    sources: inputs.filter((path) => libraryOf(path).length === 0).map((path) => inRoot(path)),
    libraries: [...new Set(inputs.flatMap(libraryOf))].map((path) => inRoot(path)),
  };
}
