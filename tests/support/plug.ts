import type { Clock } from "../../provider/pve";
import { Transport } from "../../provider/pve/transport";
import { directExchange } from "./direct";

const never = () => new Promise<never>(() => {});

const open = new Set<Transport>();
const cut = new WeakSet<Transport>();
const { exchange, close } = Transport.prototype;

Transport.prototype.exchange = function (this: Transport, ...args) {
  if (cut.has(this)) return never();
  open.add(this);
  return (directExchange(this.endpoint.url, ...args) ?? exchange.apply(this, args)).finally(() =>
    cut.has(this) ? never() : undefined,
  );
};
Transport.prototype.close = function (this: Transport) {
  open.delete(this);
  close.call(this);
};

/** Stops a provider that runs in this process as a kill would: whatever it waits for next never comes. */
export class Plug {
  isPulled = false;
  private readonly waiting = new Set<(error: Error) => void>();

  clock(clock: Clock): Clock {
    return {
      now: () => clock.now(),
      sleep: (ms, signal) => clock.sleep(ms, signal).finally(() => (this.isPulled ? never() : undefined)),
    };
  }

  unlessPulled<T>(work: Promise<T>) {
    return new Promise<T>((resolve, reject) => {
      if (this.isPulled) reject(new Error("killed"));
      this.waiting.add(reject);
      work.then(resolve, reject).finally(() => this.waiting.delete(reject));
    });
  }

  /** It cuts every open connection, so no other run may be under way. */
  pull() {
    this.isPulled = true;
    for (const reject of this.waiting) reject(new Error("killed"));
    for (const transport of open) {
      cut.add(transport);
      transport.close();
    }
  }
}
