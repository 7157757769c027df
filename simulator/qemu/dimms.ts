import type { Config } from "../guests/guest";

const MODULES_OF_EACH_SIZE = 32;
const SIZES = 8;

const hasGigabytePages = (config: Config): boolean => config.hugepages === "1024";

/** The memory that a VM with memory hot-plug has without any module, in MiB. */
export const staticMemory = (config: Config): number =>
  1024 * (hasGigabytePages(config) ? Number(config.sockets ?? 1) : 1);

/** Each total that a VM reaches as its modules are plugged in, with the size of the last one. */
export function memorySteps(config: Config): { total: number; module: number }[] {
  const smallest = hasGigabytePages(config) ? 1024 : 512;
  let total = staticMemory(config);
  const steps = Array.from({ length: MODULES_OF_EACH_SIZE * SIZES }, (_, index) => {
    const module = smallest * 2 ** Math.floor(index / MODULES_OF_EACH_SIZE);
    return { total: (total += module), module };
  });
  return [{ total: staticMemory(config), module: 0 }, ...steps];
}
