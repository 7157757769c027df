import { readRecording, recordingNames } from "../replay/recording";
import { hasApiSchema, schemaViolations } from "../support/api-schema";

const request = (method: string, path: string, params = {}) => ({ method, path, params, node: "pve1", at: 0 });
const config = (params: object) => request("PUT", "/nodes/pve1/qemu/100/config", params);

(hasApiSchema ? describe : describe.skip)(
  "checking requests against PVE's API schema (skipped without ../shared)",
  () => {
    test.each([
      [request("GET", "/nope"), "is no route"],
      [request("POST", "/pools"), "poolid is missing"],
      [config({ corse: "2" }), "corse is unknown"],
      [config({ onboot: "true" }), "onboot is not of type boolean"],
      [config({ net0: "virtio=BC:24:11:00:00:01,tag=5000" }), "net0.tag is above 4094"],
      [config({ scsi0: "data:1,cache=fast" }), "scsi0.cache is not one of"],
      [config({ ipconfig0: "ipv4=dhcp" }), "ipconfig0.ipv4 is unknown"],
      [config({ net0: "bridge=vmbr0" }), "net0.model is missing"],
    ])("finds mistake %#", (sent, problem) => {
      expect(schemaViolations([sent], 9)).toEqual([expect.stringContaining(problem)]);
    });

    test("knows what PVE 8 lacks", () => {
      expect(schemaViolations([request("GET", "/cluster/ha/rules")], 8)).toHaveLength(1);
      expect(schemaViolations([request("GET", "/cluster/ha/rules")], 9)).toEqual([]);
    });

    test("has nothing against the form requests that PVE accepted", () => {
      const accepted = recordingNames()
        .flatMap(readRecording)
        .filter(
          ({ request, response }) =>
            response.status === 200 && !request.encoding && !JSON.stringify(request).includes(" repeated "),
        )
        .map(({ request: { method, path, body } }) => {
          const url = new URL(path, "https://127.0.0.1");
          return request(method, decodeURIComponent(url.pathname), {
            ...body,
            ...Object.fromEntries(url.searchParams),
          });
        });
      expect(schemaViolations(accepted, 9)).toEqual([]);
    });
  },
);
