// Which shards a run needs, and where each tensor goes, from the manifest alone.

/**
 * @typedef {{name: string, type: string | null, shape: (number | string)[] | null}} Declared
 * @typedef {Declared & {from: number | null}} ShardInput
 * @typedef {Declared & {to: number[], model_output: boolean}} ShardOutput
 * @typedef {{file: string, data_files: string[], file_bytes: number, inputs: ShardInput[], outputs: ShardOutput[]}} Shard
 * @typedef {{settings: {fix_input?: Record<string, string>}, shards: Shard[]}} Variant
 * @typedef {Variant & {format_version: number, inputs?: Declared[], outputs?: Declared[]}} Listing
 * @typedef {Listing & {variants?: Record<string, Variant>}} Manifest
 * @typedef {{dims: readonly number[], data: ArrayLike<unknown>, dispose(): void}} Tensor
 * @typedef {{shard: Shard, gives: string[], frees: string[]}} Step
 */

/**
 * The one that is named, or all, with the manifest's first at the front.
 * @param {Manifest} manifest
 * @param {string} [name]
 * @returns {Variant[]}
 */
export function variantsOf(manifest, name) {
  if (manifest.format_version !== 1 || !manifest.shards?.length)
    throw new Error("manifest.json lists no shards in a form that this package knows; update it, or split again");

  const named = manifest.variants ?? {};
  if (name === undefined)
    return [manifest, ...Object.values(named).filter(({ shards }) => shards[0].file !== manifest.shards[0].file)];
  if (!Object.hasOwn(named, name))
    throw new Error(`the shards have no variant '${name}'; they have: ${Object.keys(named).join(", ") || "none"}`);
  return [named[name]];
}

/**
 * The first that the feeds fit. If their sizes fit none, the nearest, whose run will say what is wrong.
 * @param {Variant[]} variants
 * @param {Record<string, Tensor>} feeds
 * @returns {Variant}
 */
export function variantFor(variants, feeds) {
  const near = variants.filter(({ settings }) =>
    Object.entries(settings.fix_input ?? {}).every(([name, text]) => !feeds[name] || isFixedValue(feeds[name], text)),
  );
  if (near.length === 0) throw new Error("a fixed input is fed a value that the shards were not made for; leave it out");

  /** @param {ShardInput} input */
  const fits = ({ name, shape }) =>
    !feeds[name] || !shape || shape.every((size, axis) => typeof size === "string" || size === feeds[name].dims[axis]);
  return near.find(({ shards }) => shards.every(({ inputs }) => inputs.every(fits))) ?? near[0];
}

/**
 * @param {Variant} variant
 * @param {readonly string[]} wanted
 * @returns {Step[]}
 */
export function stepsFor(variant, wanted) {
  const missing = new Set(wanted);
  const kept = new Set(wanted);
  const steps = [];

  // Walking backwards, the first reader that we meet is the last to run.
  for (const shard of variant.shards.toReversed()) {
    const gives = shard.outputs.map(({ name }) => name).filter((name) => missing.delete(name));
    if (gives.length === 0) continue;

    const crossing = shard.inputs.filter(({ from }) => from !== null).map(({ name }) => name);
    steps.push({ shard, gives, frees: crossing.filter((name) => !kept.has(name)) });
    for (const name of crossing) {
      missing.add(name);
      kept.add(name);
    }
  }

  if (missing.size > 0) throw new Error(`no shard gives '${[...missing][0]}'; outputNames lists the model's outputs`);
  return steps.reverse();
}

/**
 * @param {Tensor} tensor
 * @param {string} text as it was typed after --fix-input
 */
function isFixedValue(tensor, text) {
  const words = text.toLowerCase().match(/[^[\],\s]+/g) ?? [];
  const numbers = words.map((word) => (/^[ty]/.test(word) ? 1 : /^(f|no?$)/.test(word) ? 0 : Number(word)));
  const expected = tensor.data instanceof Float32Array ? numbers.map(Math.fround) : numbers;
  return expected.length === tensor.data.length && expected.every((number, i) => number === Number(tensor.data[i]));
}
