/** go/go.mod pins the same version. */
export const pulumiVersion = "3.252.0";

/** The oldest CLI that `make test-install` holds the package to. */
export const oldestPulumiVersion = "3.125.0";

/** The Node.js release that `make test-install` tries besides the one it runs on. */
export const nodeLtsMajor = 24;
