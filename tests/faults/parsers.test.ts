import fc from "fast-check";
import { catalogue } from "../../provider/catalogue";
import {
  type Spot,
  childOf,
  formatDuration,
  formatPath,
  formatSize,
  isLeaf,
  isOption,
  isVirtual,
  parseDuration,
  parsePath,
  parseSize,
  problemsOf,
  propertyString,
  rootOf,
  size,
} from "../../provider/fields";
import { parseUpid } from "../../provider/pve";
import { mountFormat, mountParameter, parseMount } from "../../provider/resources/container/mount-format";
import { authorizedKeys, keysIn } from "../../provider/resources/guest/ssh-keys";
import { drive } from "../../provider/resources/vm/drive-format";
import { percentDecoded } from "../../provider/resources/vm/percent";
import { OTHER_SSH_KEY, SSH_KEY } from "../support/vms";

const check = (property, numRuns = 300) => fc.assert(property, { seed: 8006, numRuns });
const hostile = fc.string({ unit: fc.constantFrom(...',,==;:/ \n\r\0#[]%\\"é\u2028a1.') });
const anyText = fc.oneof(hostile, fc.string({ unit: "binary" }));
const word = fc.stringMatching(/^[a-z][a-z0-9]{1,6}$/);

/** The names of the fields that PVE would find in a property string. A bare value has none. */
const namesIn = (raw: string) => raw.split(",").map((part) => /^([^=]+)=/.exec(part)?.[1] ?? "");

describe("property strings", () => {
  const format = propertyString({ defaultKey: "file" });

  test("are refused, or come back with exactly the fields that went in", () => {
    const value = anyText.filter((text) => text.trim() === text && text !== "");
    const parts = fc.dictionary(fc.oneof(word, fc.constant("file")), value, { minKeys: 1, noNullPrototype: true });
    check(
      fc.property(parts, (given) => {
        if (Object.values(given).some((text) => /[,\n\r]/.test(text))) {
          return void expect(() => format.print(given)).toThrow("which PVE cannot store");
        }
        expect(format.parse(format.print(given))).toEqual(given);
        expect(namesIn(format.print(given))).toHaveLength(Object.keys(given).length);
      }),
    );
  });
});

/** Every field below a spot, with one slot standing for each map. */
function leavesOf(spot: Spot): Spot[] {
  const { node } = spot;
  if (node.kind === "leaf") return [spot];
  const names = node.kind === "map" ? [/\w+/.exec(node.slots.summary)[0]] : Object.keys(node.fields);
  return names.flatMap((name) => childOf(spot, name) ?? []).flatMap(leavesOf);
}

describe("in every resource", () => {
  const leaves = catalogue.resources.flatMap(({ token, fields }) =>
    leavesOf(rootOf(fields))
      .filter((spot) => isOption(spot) && !isVirtual(spot.key))
      .filter(isLeaf)
      .map((spot) => ({ spot, name: `${token} ${formatPath(spot.path)}`, shape: spot.node.type.shape })),
  );
  const texts = leaves.filter(({ shape }) => (shape.kind === "list" ? shape.of : shape).kind === "string");

  /** Values that a field may well take, with something appended. */
  const stems = ["a", "1", "8G", "5s", "/a", "192.0.2.1", "192.0.2.1/24", "data:iso/a.iso", "BC:24:11:00:00:01", ""];
  const tails = ["", ",x=1", "=x", ";x=1", "\nx: 1", "\r", "\n", ...fc.sample(hostile, { seed: 8006, numRuns: 10 })];
  const samples = stems.flatMap((stem) => tails.map((tail) => stem + tail));
  const accepted = ({ spot, shape }: (typeof texts)[number]) =>
    samples
      .map((sample) => (shape.kind === "list" ? [sample] : sample))
      .filter((value) => problemsOf(spot, value).length === 0)
      .map((value) => spot.node.type.encode(value))
      .filter((raw) => raw.trim() !== "");

  test("no accepted value becomes another field of its property string", () => {
    const inStrings = texts.filter(({ spot }) => spot.part !== undefined);
    expect(inStrings.length).toBeGreaterThan(100);
    const smugglers = inStrings.flatMap((leaf) => {
      const { format, part } = leaf.spot;
      const usual = namesIn(format.print({ [part]: "a" }));
      const isClean = (printed: string) =>
        !/[\n\r]/.test(printed) &&
        namesIn(printed).length === usual.length &&
        namesIn(printed).every((name) => usual.includes(name) || /^(file|volume)$/.test(name) || name === part);
      const raw = accepted(leaf).find((raw) => !isClean(format.print({ [part]: raw })));
      return raw === undefined ? [] : `${leaf.name}: ${JSON.stringify(raw)}`;
    });
    expect(smugglers).toEqual([]);
  });

  test("a line break reaches only the options that PVE escapes, hashes or keeps in a file of their own", () => {
    const lined = texts.filter((leaf) => accepted(leaf).some((raw) => /[\n\r]/.test(raw)));
    expect([...new Set(lined.map(({ spot }) => spot.key))].sort().join(" ")).toBe(
      "comment comments description firstname keyring lastname password token",
    );
  });
});

describe("sizes and durations", () => {
  test("survive printing and parsing", () => {
    check(
      fc.property(fc.maxSafeNat(), fc.nat(), (bytes, ms) => {
        expect([parseSize(formatSize(bytes)), parseDuration(formatDuration(ms))]).toEqual([bytes, ms]);
      }),
    );
  });

  test("mean the same in every spelling", () => {
    check(
      fc.property(fc.nat(4096), fc.constantFrom("G", "g", "GB", " GiB"), (count, unit) => {
        expect(parseSize(count + unit)).toBe(parseSize(`${count * 1024}M`));
        expect(parseDuration(`${count}h30m`)).toBe(parseDuration(`${count * 3600 + 1800}s`));
      }),
    );
  });

  test("are refused, or reach PVE as digits and a unit", () => {
    const text = fc.tuple(
      fc.stringMatching(/^[-+]?\d{0,30}(\.\d{1,3})?(e\d)?[KMGTBsh]?$/),
      fc.oneof(fc.constant(""), hostile),
    );
    check(
      fc.property(text, ([stem, tail]) => {
        if (size.problem(stem + tail) === undefined) expect(size.encode(stem + tail)).toMatch(/^\d+[KMGT]?$/);
        if (!Number.isNaN(parseDuration(stem + tail))) expect(stem + tail).toMatch(/^[\d.dhms]+$/);
      }),
      3000,
    );
  });
});

describe("drives and mounts", () => {
  const volume = fc.tuple(word, fc.nat(999), fc.constantFrom("", ".raw", ".qcow2"));
  const options = fc.dictionary(fc.constantFrom("cache", "backup", "newer"), word, { noNullPrototype: true });
  const text = (volid: string, more: object) =>
    [
      volid,
      ...Object.entries(more)
        .sort()
        .map((pair) => pair.join("=")),
    ].join(",");

  test("are printed as they were read, unknown options too", () => {
    check(
      fc.property(volume, options, ([storage, id, suffix], more) => {
        const raw = text(`${storage}:vm-${id}-disk-0${suffix}`, more);
        expect([drive.print(drive.parse(raw)), mountFormat.print(parseMount(raw))]).toEqual([raw, raw]);
        expect([drive.parse(raw).storage, parseMount(raw).storage]).toEqual([storage, storage]);
      }),
    );
  });

  test("ask PVE for the size that was declared, in a notation that it takes", () => {
    check(
      fc.property(word, fc.integer({ min: 1, max: 2 ** 30 }), (storage, mebibytes) => {
        const raw = mountParameter({ storage, size: `${mebibytes}M` });
        expect(raw).toMatch(/^\w+:\d+(\.\d+)?$/);
        expect(parseSize(parseMount(raw).size)).toBe(mebibytes * 2 ** 20);
      }),
    );
  });
});

test("SSH keys are refused, or reach PVE as whole keys, one to a line", () => {
  const piece = fc.oneof(fc.constantFrom(SSH_KEY, OTHER_SSH_KEY, SSH_KEY.slice(0, 50), "# note"), hostile);
  const file = fc.tuple(fc.array(piece, { maxLength: 4 }), fc.constantFrom("\n", "\r\n", "\r", " "));
  let taken = 0;
  check(
    fc.property(file, ([pieces, separator]) => {
      const given = pieces.join(separator);
      if (authorizedKeys.problem(given) !== undefined) return;
      const lines = authorizedKeys
        .encode(given)
        .split(/[\n\r]/)
        .slice(0, -1);
      taken += lines.length;
      for (const line of lines) expect(line).toMatch(/ssh-ed25519 AAAA\S{64}(\s|$)/);
      expect(keysIn(authorizedKeys.encode(given))).toEqual(lines);
    }),
    1000,
  );
  expect(taken).toBeGreaterThan(50);
});

test("property paths and percent-encoding survive a round trip", () => {
  const path = fc.tuple(word, fc.array(fc.oneof(word, fc.nat(99), hostile.filter(Boolean)), { maxLength: 3 }));
  check(
    fc.property(path, anyText, ([first, rest], text) => {
      expect(parsePath(formatPath([first, ...rest]))).toEqual([first, ...rest]);
      expect(percentDecoded(encodeURIComponent(text))).toBe(text);
    }),
  );
});

test("no text that PVE may hold makes a parser throw", () => {
  const spots = catalogue.resources.flatMap(({ fields }) => leavesOf(rootOf(fields)));
  const formats = [...new Set(spots.flatMap(({ format, key }) => (format && !isVirtual(key ?? "@") ? format : [])))];
  const parsers = [...formats.map(({ parse }) => parse), parseSize, parseDuration, parseUpid, percentDecoded, keysIn];
  expect(formats.length).toBeGreaterThan(20);
  check(
    fc.property(anyText, (text) => parsers.forEach((parse) => expect(() => parse(text)).not.toThrow())),
    100,
  );
});
