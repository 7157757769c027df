/** Progress goes to standard error, so that `eval "$(make -s env)"` sees only the result. */
export function say(text: string): void {
  process.stderr.write(`${text}\n`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs a tool's main function, and reports a failure without a stack trace. */
export function script(main: (args: string[]) => Promise<void> | void): void {
  Promise.resolve(process.argv.slice(2))
    .then(main)
    .catch((error: unknown) => {
      say(`error: ${messageOf(error)}`);
      process.exit(1);
    });
}
