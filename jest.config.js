const esmOnly = "p-limit|yocto-queue|unixcrypt|https-proxy-agent|agent-base|proxy-agent-negotiate";

module.exports = {
  roots: ["<rootDir>/tests"],
  testMatch: ["**/*.test.ts"],
  testTimeout: 300_000,
  transform: { "\\.[tj]s$": ["@swc/jest", { jsc: { target: "es2023" } }] },
  transformIgnorePatterns: [`/node_modules/(?!(${esmOnly})/)`],
  moduleNameMapper: { "^unixcrypt$": "<rootDir>/node_modules/unixcrypt/dist/index.js" },
};
