// Runs in the browser, on the sample decoder.
import * as ort from "/js/node_modules/onnxruntime-web/dist/ort.webgpu.bundle.min.mjs";
import { Pipeline } from "/js/src/pipeline.js";

ort.env.wasm.numThreads = 1;

function feedsFor(names, length) {
  const ids = BigInt64Array.from({ length }, (_, i) => BigInt(i + 1));
  const feeds = {
    input_ids: new ort.Tensor("int64", ids, [1, length]),
    attention_mask: new ort.Tensor("int64", new BigInt64Array(length + 2).fill(1n), [1, length + 2]),
  };
  const past = Float32Array.from({ length: 64 }, (_, i) => Math.sin(i));
  for (const name of names) feeds[name] ??= new ort.Tensor("float32", past, [1, 4, 2, 8]);
  return feeds;
}

/** Two runs of the shards and of the whole model, with what the runtime was asked to do for the shards. */
export async function compare(folder, provider, { lengths = [3, 1], fetches, ...options }) {
  const seen = { opened: 0, mostOpen: 0, onGpu: 0, progress: [] };
  let open = 0;
  const create = async (model, sessionOptions) => {
    const session = await ort.InferenceSession.create(model, sessionOptions);
    seen.opened += 1;
    seen.mostOpen = Math.max(seen.mostOpen, ++open);
    return {
      run(feeds, ...rest) {
        seen.onGpu += Object.values(feeds).filter(({ location }) => location === "gpu-buffer").length;
        return session.run(feeds, ...rest);
      },
      release: () => (open--, session.release()),
    };
  };

  const sessionOptions = { executionProviders: [provider], graphOptimizationLevel: "disabled" };
  const onProgress = (loaded, total) => seen.progress.push(loaded / total);
  const pipeline = await Pipeline.create({ InferenceSession: { create } }, folder, { sessionOptions, onProgress, ...options });
  const whole = await ort.InferenceSession.create("/models/model.onnx", sessionOptions);

  const [ours, theirs] = [[], []];
  for (const length of lengths) {
    ours.push([...(await pipeline.run(feedsFor(pipeline.inputNames, length), fetches)).logits.data]);
    theirs.push([...(await whole.run(feedsFor(whole.inputNames, length))).logits.data]);
  }
  await pipeline.release();
  await whole.release();
  return { ...seen, open, ours, theirs };
}
