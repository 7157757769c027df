/**
 * `pulumi-proxmox/testing`: mocks for Pulumi's `setMocks`. They run the provider's own checks and planner in the test's
 * process, and send no request. This file's declarations are published, so they name no type of another file.
 */
import { MockCluster } from "./cluster";

/** What Pulumi hands to `newResource`. */
export interface MockedResource {
  type: string;
  name: string;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- As in Pulumi's own `Mocks`.
  inputs: any;
  id?: string;
}

/** What Pulumi hands to `call`. */
export interface MockedCall {
  token: string;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- As in Pulumi's own `Mocks`.
  inputs: any;
}

type Awaitable<T> = T | Promise<T>;
type Outputs = Record<string, unknown>;

export interface Mocks {
  newResource(resource: MockedResource): Awaitable<{ id: string | undefined; state: Outputs }>;
  call(call: MockedCall): Awaitable<Outputs>;
}

export interface MockOptions {
  /**
   * What clones inherit, by the template's name: the inputs of a `VirtualMachine` or a `Container`. Any other template
   * has one small disk and one card.
   */
  templates?: Record<string, object>;
  /** The results of functions, by name: `getNodes`, `access.getUser`. They are laid over the made-up ones. */
  functions?: Record<string, object>;
  /** Mocks for other packages. Without them, a resource's outputs are its inputs. */
  others?: Partial<Mocks>;
}

/** Mocks that refuse what the provider's checks refuse, apply its defaults, and make up what PVE would choose. */
export function proxmoxMocks(options: MockOptions = {}): Mocks {
  const { others } = options;
  const cluster = new MockCluster(options);
  return {
    newResource: async (resource) =>
      (await cluster.register(resource)) ??
      others?.newResource?.(resource) ?? {
        id: resource.id || `${resource.name}-id`,
        state: resource.inputs as Outputs,
      },
    call: (call) => cluster.answer(call) ?? others?.call?.(call) ?? (call.inputs as Outputs),
  };
}
