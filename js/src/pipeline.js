import { Folder } from "./folder.js";
import { stepsFor, variantFor, variantsOf } from "./route.js";

/**
 * @typedef {import("./route.js").Shard} Shard
 * @typedef {import("./route.js").Tensor} Tensor
 * @typedef {{run(feeds: any, fetches: string[], options?: any): Promise<any>, release(): Promise<void>}} Session
 * @typedef {{InferenceSession: {create(model: any, options?: any): Promise<Session>}}} Runtime
 *
 * @typedef {object} Options
 * @property {string} [variant] The name of one in the manifest. Default: for each run, the first that its feeds fit.
 * @property {number} [resident] Keep at most this many sessions, and load the others in each run. Default: all.
 * @property {(loaded: number, total: number) => void} [onProgress] Told the bytes so far, while `create` loads.
 * @property {Record<string, any>} [sessionOptions] As for InferenceSession.create, for every shard.
 */

/** Runs a folder of shards as one model, in place of an InferenceSession. */
export class Pipeline {
  #ort;
  #folder;
  #options;
  #variants;
  /** @type {Map<string, Session>} by file, in the order of their loading */
  #sessions = new Map();
  /** @type {Promise<unknown>} The runtime takes one call at a time. */
  #turn = Promise.resolve();

  /**
   * @param {Runtime} ort onnxruntime-web or onnxruntime-node
   * @param {string | URL} folderUrl what `onnxsplit split` wrote
   * @param {Options} [options]
   */
  static async create(ort, folderUrl, options = {}) {
    const { resident = Infinity, onProgress } = options;
    if (!(resident === Infinity || (Number.isInteger(resident) && resident >= 1)))
      throw new RangeError(`resident must be a whole number of 1 or more, not ${resident}`);

    const folder = new Folder(folderUrl);
    const pipeline = new Pipeline(ort, folder, await folder.manifest(), { ...options, resident });
    const shards = pipeline.#variants[0].shards.slice(0, resident);
    const total = shards.reduce((sum, shard) => sum + shard.file_bytes, 0);

    let loaded = 0;
    try {
      for (const shard of shards) {
        const end = loaded + shard.file_bytes; // a data file that shards share holds more than this one reads
        await pipeline.#session(shard, (bytes) => onProgress?.((loaded = Math.min(loaded + bytes, end)), total));
        loaded = end;
        onProgress?.(loaded, total);
      }
    } catch (error) {
      await pipeline.release();
      throw error;
    }
    return pipeline;
  }

  /**
   * @private
   * @param {Runtime} ort
   * @param {Folder} folder
   * @param {import("./route.js").Manifest} manifest
   * @param {Options & {resident: number}} options
   */
  constructor(ort, folder, manifest, options) {
    this.#ort = ort;
    this.#folder = folder;
    this.#options = options;
    this.#variants = variantsOf(manifest, options.variant);

    // The oldest manifests list neither the model's inputs nor its outputs.
    const { shards } = this.#variants[0];
    const inputs = manifest.inputs ?? shards.flatMap(({ inputs }) => inputs.filter(({ from }) => from === null));
    const outputs = manifest.outputs ?? shards.flatMap(({ outputs }) => outputs.filter((one) => one.model_output));
    /** @type {readonly string[]} */
    this.inputNames = [...new Set(inputs.map(({ name }) => name))];
    /** @type {readonly string[]} */
    this.outputNames = outputs.map(({ name }) => name);
  }

  /**
   * Runs the shards that the fetched outputs need.
   * @template {Tensor} T
   * @param {Record<string, T>} feeds the model's inputs
   * @param {readonly string[]} [fetches] Default: all outputs.
   * @param {object} [runOptions] for every shard
   * @returns {Promise<Record<string, T>>}
   */
  run(feeds, fetches = this.outputNames, runOptions = {}) {
    return this.#inTurn(async () => {
      const variant = variantFor(this.#variants, feeds);
      const isKnown = (/** @type {string} */ name) =>
        this.inputNames.includes(name) || Object.hasOwn(variant.settings.fix_input ?? {}, name);
      const unknown = Object.keys(feeds).find((name) => !isKnown(name));
      if (unknown !== undefined) throw new Error(`the model has no input '${unknown}'; inputNames lists them`);

      /** @type {Map<string, T>} */
      const made = new Map();
      try {
        for (const step of stepsFor(variant, fetches)) await this.#runStep(step, feeds, made, runOptions);
      } catch (error) {
        for (const tensor of made.values()) tensor.dispose();
        throw error;
      }
      return Object.fromEntries(fetches.map((name) => [name, /** @type {T} */ (made.get(name))]));
    });
  }

  /** Frees the sessions. */
  release() {
    return this.#inTurn(async () => {
      for (const session of this.#sessions.values()) await session.release();
      this.#sessions.clear();
    });
  }

  /**
   * @template T
   * @param {() => Promise<T>} work
   */
  #inTurn(work) {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => {});
    return result;
  }

  /**
   * @param {import("./route.js").Step} step
   * @param {Record<string, Tensor>} feeds
   * @param {Map<string, Tensor>} made
   * @param {object} runOptions
   */
  async #runStep({ shard, gives, frees }, feeds, made, runOptions) {
    const session = await this.#session(shard);
    const inputs = shard.inputs.map(({ name, from }) => [name, from === null ? feeds[name] : made.get(name)]);
    try {
      const results = await session.run(Object.fromEntries(inputs.filter(([, tensor]) => tensor)), gives, runOptions);
      for (const name of gives) made.set(name, results[name]);
    } catch (cause) {
      throw new Error(`${shard.file} failed: ${cause}`, { cause });
    }

    for (const name of frees) {
      made.get(name)?.dispose();
      made.delete(name);
    }
  }

  /**
   * @param {Shard} shard
   * @param {(bytes: number) => void} [onBytes]
   */
  async #session(shard, onBytes = () => {}) {
    const open = this.#sessions.get(shard.file);
    if (open) return open;

    // Shards run in a cycle. Dropping the oldest would drop each just before it is needed again.
    if (this.#sessions.size >= this.#options.resident) {
      const [file, newest] = [...this.#sessions][this.#sessions.size - 1];
      this.#sessions.delete(file);
      await newest.release();
    }

    const { model, ...files } = await this.#folder.load(shard, onBytes);
    const options = { ...this.#options.sessionOptions, ...files, ...this.#locationsFor(shard) };
    const session = await this.#ort.InferenceSession.create(model, options).catch((cause) => {
      throw new Error(`the runtime cannot open ${shard.file}: ${cause}`, { cause });
    });
    this.#sessions.set(shard.file, session);
    return session;
  }

  /**
   * On WebGPU, floats that only cross a cut stay on the GPU. The model's outputs go where the caller says.
   * @param {Shard} shard
   */
  #locationsFor(shard) {
    const { executionProviders: [provider] = [], preferredOutputLocation: asked } = this.#options.sessionOptions ?? {};
    if ((provider?.name ?? provider) !== "webgpu") return {};

    // A buffer would not outlive the session that made it.
    const sessionsStay = this.#options.resident >= this.#variants.flatMap(({ shards }) => shards).length;
    const locations = shard.outputs.map(({ name, type, model_output }) => {
      if (model_output) return [name, (typeof asked === "string" ? asked : asked?.[name]) ?? "cpu"];
      return [name, sessionsStay && (type === "float" || type === "float16") ? "gpu-buffer" : "cpu"];
    });
    return { preferredOutputLocation: Object.fromEntries(locations) };
  }
}
