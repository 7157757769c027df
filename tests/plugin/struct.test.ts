import { decodeStruct, encodeStruct } from "../../provider/plugin/struct";

test("the order in which keys arrive makes no difference, at any depth", () => {
  const decoded = decodeStruct(encodeStruct({ node: "a", cpu: { type: "b", cores: 1 }, list: [{ z: 1, y: 2 }, 0] }));
  expect(JSON.stringify(decoded)).toBe('{"cpu":{"cores":1,"type":"b"},"list":[{"y":2,"z":1},0],"node":"a"}');
});
