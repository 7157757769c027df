/** go/go.mod pins the same version. */
export const pulumiVersion = "3.252.0";

/** The oldest CLI that `make test-install` holds the package to. */
export const oldestPulumiVersion = "3.125.0";

/** The Node.js release that `make test-install` tries besides the one it runs on. */
export const nodeLtsMajor = 24;

/** The runtime inside the plugin's executables. */
export const bunVersion = "1.4.4";

/** The newest that runs on Node.js 20. */
export const pnpmVersion = "10.34.9";

/** `com.pulumi:pulumi`. It must be no older than the generator, which is the Java host in languages/go.mod. */
export const javaSdkVersion = "1.36.1";
