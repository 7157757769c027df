import tseslint from "typescript-eslint";

export default tseslint.config(
  { ignores: ["sdk", "bin", "dist", ".toolchain", ".cache", "**/node_modules"] },
  tseslint.configs.recommended,
  {
    files: ["provider/**/*.ts", "simulator/**/*.ts", "tools/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
    },
  },
  { files: ["**/*.cjs"], rules: { "@typescript-eslint/no-require-imports": "off" } },
  {
    rules: {
      eqeqeq: "error",
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true, argsIgnorePattern: "^_" }],
    },
  },
);
