// Needs `make build`, and Chromium at $CHROMIUM or /usr/bin/chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, readFile, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";

const root = join(import.meta.dirname, "../..");
const models = mkdtempSync(join(tmpdir(), "onnxsplit-"));
const FOLDERS = readFileSync(join(root, "tests/models/runner_folders.txt"), "utf8").trim().split("\n");
const TYPES = { ".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm", ".json": "text/plain" };
const FLAGS = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--disable-background-networking"];

const server = createServer((request, response) => {
  const { pathname } = new URL(request.url, "http://localhost");
  const file = pathname.startsWith("/models/") ? join(models, pathname.slice(8)) : join(root, pathname);
  readFile(file, (error, content) => {
    response.writeHead(error ? 404 : 200, { "Content-Type": TYPES[extname(file)] ?? "application/octet-stream" });
    response.end(content);
  });
});
let browser, page;

before(async () => {
  copyFileSync(join(root, "tests/models/tiny_decoder.onnx"), join(models, "model.onnx"));
  const program = process.env.ONNXSPLIT ?? join(root, "build/bin/onnxsplit");
  const split = (flags) => execFileSync(program, ["model.onnx", "-q", ...flags.split(" ")], { cwd: models });
  for (const line of FOLDERS) split(`-o ${line}`);

  await once(server.listen(0, "127.0.0.1"), "listening");
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium", args: FLAGS });
  page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${server.address().port}/js/package.json`);
});

after(async () => {
  await browser?.close();
  server.close();
  rmSync(models, { recursive: true });
});

function compare(folder, provider, options = {}) {
  const inPage = async (given) => (await import("/js/test/page.js")).compare(...given);
  return page.evaluate(inPage, [`/models/${folder}`, provider, options]);
}

test("it keeps its sessions, tells its progress and gives the model's results", async () => {
  const { ours, theirs, opened, open, progress } = await compare("shards", "wasm");
  assert.deepEqual(ours, theirs);
  assert.deepEqual([opened, open], [4, 0]);
  assert.deepEqual(progress, progress.toSorted((a, b) => a - b));
  assert.ok(progress[0] < 0.3 && progress.at(-1) === 1);
});

test("each folder of the runners gives the model's results", async () => {
  for (const line of FOLDERS) {
    const { ours, theirs } = await compare(line.split(" ")[0], "wasm");
    assert.deepEqual(ours, theirs, line);
  }
});

test("resident bounds the open sessions", async () => {
  const { ours, theirs, mostOpen } = await compare("shards", "wasm", { resident: 1 });
  assert.deepEqual([ours, mostOpen], [theirs, 1]);
});

test("a run takes the variant that its feeds fit", async () => {
  const { ours, theirs, opened } = await compare("variants", "wasm");
  assert.deepEqual([ours, opened], [theirs, 4]);
});

test("on WebGPU, what crosses stays on the GPU", async () => {
  const { ours, theirs, onGpu } = await compare("shards", "webgpu");
  assert.deepEqual(ours, theirs);
  assert.ok(onGpu >= 2 * 3);
});

test("an error names its cause", async () => {
  await assert.rejects(compare("absent", "wasm"), /manifest.json gives 404/);
  await assert.rejects(compare("variants", "wasm", { variant: "tokens" }), /no variant 'tokens'; they have: prompt/);
  await assert.rejects(compare("variants", "wasm", { lengths: [2] }), /split_0.prompt.onnx failed/);
  await assert.rejects(compare("shards", "wasm", { fetches: ["logit"] }), /no shard gives 'logit'/);
  await assert.rejects(compare("shards", "wasm", { resident: 0 }), /resident must be/);
});
