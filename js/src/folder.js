// A folder of shards at a URL, or under Node.js at a path.

/** @typedef {import("./route.js").Shard} Shard */

export class Folder {
  #path;
  #url;

  /** @param {string | URL} place */
  constructor(place) {
    this.#path = String(place).replace(/\/?$/, "/");
    const isPath = !globalThis.location && !/^https?:/.test(this.#path);
    this.#url = isPath ? null : new URL(this.#path, globalThis.location?.href);
  }

  /** @returns {Promise<import("./route.js").Manifest>} */
  async manifest() {
    if (this.#url) return (await this.#fetch("manifest.json")).json();
    const files = /** @type {any} */ (globalThis).process.getBuiltinModule("node:fs/promises");
    return JSON.parse(await files.readFile(`${this.#path}manifest.json`, "utf8"));
  }

  /**
   * What a session needs to open a shard. On a disk, it finds the data files itself.
   * @param {Shard} shard
   * @param {(bytes: number) => void} onBytes is told the size of each part that arrives
   * @returns {Promise<{model: string | Uint8Array, externalData?: {path: string, data: Uint8Array}[]}>}
   */
  async load(shard, onBytes) {
    if (!this.#url) return { model: this.#path + shard.file };

    const names = [shard.file, ...shard.data_files];
    const [model, ...data] = await Promise.all(names.map((name) => this.#download(name, onBytes)));
    return { model, externalData: shard.data_files.map((path, i) => ({ path, data: data[i] })) };
  }

  /**
   * @param {string} name
   * @param {(bytes: number) => void} onBytes
   */
  async #download(name, onBytes) {
    const counting = new TransformStream({
      transform(chunk, stream) {
        onBytes(chunk.length);
        stream.enqueue(chunk);
      },
    });
    const { body } = await this.#fetch(name);
    return new Uint8Array(await new Response(body?.pipeThrough(counting)).arrayBuffer());
  }

  /** @param {string} name */
  async #fetch(name) {
    const url = new URL(name.split("/").map(encodeURIComponent).join("/"), this.#url ?? undefined);
    const response = await fetch(url);
    if (!response.ok) throw new Error(`${url} gives ${response.status}; serve the whole folder that split wrote`);
    return response;
  }
}
