// Serves a JavaScript program to pytest-goldenhash (protocol version 1; MIT licence).
// Printed by `goldenhash helper javascript`. Save it as goldenhash.cjs, which both kinds of module can load:
//
//   import { serve, array } from "./goldenhash.cjs";    // or require("./goldenhash.cjs")
//
//   serve({
//     make: (seed) => new World(seed),
//     chunk: (world, cx, cz) => ({ height: array(world.heights(cx, cz), [16, 16]) }),
//   });
//
// Load it before your other modules. From then on, console.log and process.stdout go to standard error.
"use strict";
const v8 = require("node:v8");

const send = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);

// Values

const CELLS = {
  Int8Array: "i8", Int16Array: "i16", Int32Array: "i32", BigInt64Array: "i64",
  Uint8Array: "u8", Uint8ClampedArray: "u8", Uint16Array: "u16", Uint32Array: "u32", BigUint64Array: "u64",
  Float16Array: "f16", Float32Array: "f32", Float64Array: "f64",
};

/** One of the protocol's `$` objects, and the view whose bytes go with it. */
class Tagged {
  constructor(fields, view) {
    this.fields = fields;
    this.view = view;
  }
}

/** Returns a number as a float. Without this, a whole number such as 2.0 is sent as an integer. */
function float(number) {
  if (typeof number !== "number") throw new TypeError(`float takes a number, not ${typeof number}`);
  return new Tagged({ $float: Object.is(number, -0) ? "-0" : String(number) });
}

/** Returns a typed array with a shape, in which the last index runs fastest. */
function array(cells, shape = [cells.length]) {
  const type = CELLS[cells[Symbol.toStringTag]];
  if (!type) throw new TypeError("the cells must be a typed array, such as a Float64Array");
  if (shape.reduce((count, side) => count * side, 1) !== cells.length)
    throw new RangeError(`${cells.length} cells do not fill the shape [${shape}]`);
  return new Tagged({ $array: type, shape }, cells);
}

/** Returns an array whose cells are indexes into a list of names. Only the names count. */
function keyed(cells, shape, palette) {
  return new Tagged({ ...array(cells, shape).fields, palette: [...palette] }, cells);
}

/** Returns a chunk of `keyed` blocks, indexed by x, y and z. */
function chunk(blocks, { biomes, minY = 0 } = {}) {
  return new Tagged({ $chunk: { blocks, ...(biomes && { biomes }), min_y: minY } });
}

/** Returns what a Python dataclass of this name and these fields would be. */
function record(name, fields) {
  return new Tagged({ $record: name, fields });
}

/** Returns the JSON of a value, and adds the bytes of its arrays to `raw`. */
function encode(value, raw, ancestors = []) {
  if (value === null || value === undefined) return "null";
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "boolean" || typeof value === "bigint") return String(value);
  if (typeof value === "number") {
    const isExactAsJson = Number.isInteger(value) ? Number.isSafeInteger(value) && !Object.is(value, -0) : isFinite(value);
    return isExactAsJson ? String(value) : JSON.stringify(float(value).fields);
  }
  if (typeof value !== "object") throw new TypeError(`a ${typeof value} cannot be sent; return only data`);
  if (ancestors.includes(value)) throw new TypeError("an object that contains itself cannot be sent; use ids for links");
  ancestors.push(value);
  const json = encodeObject(value, raw, (part) => encode(part, raw, ancestors));
  ancestors.pop();
  return json;
}

function encodeObject(value, raw, encodePart) {
  const list = (items) => `[${Array.from(items, encodePart)}]`;
  const object = (entries) => `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${encodePart(item)}`)}}`;
  const withOwnFields = (json) => {
    const keys = Object.keys(value), lastIndex = Array.isArray(value) ? keys.findLastIndex((key) => /^\d+$/.test(key)) : -1;
    const fields = keys.slice(lastIndex + 1).map((key) => [key, value[key]]);
    return fields.length ? `{"#items":${json},"#fields":${encodePart(Object.fromEntries(fields))}}` : json;
  };
  if (Array.isArray(value)) return withOwnFields(list(value));
  if (value instanceof Tagged) {
    const { view } = value;
    if (view) raw.push(new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
    return object(Object.entries(value.fields));
  }
  if (value instanceof ArrayBuffer) return encodePart(new DataView(value));
  if (Buffer.isBuffer(value) || value instanceof DataView) return encodePart(new Tagged({ $bytes: value.byteLength }, value));
  if (ArrayBuffer.isView(value)) return encodePart(array(value));
  if (value instanceof Set) return withOwnFields(`{"$set":${list(value)}}`);
  if (value instanceof Map) return withOwnFields(`{"$map":${list(value)}}`);
  const entries = Object.entries(value), kind = Object.getPrototypeOf(value);
  if (!entries.length && kind !== null && kind !== Object.prototype)
    throw new TypeError(`this ${value.constructor?.name ?? "iterator"} shows no fields; return its data instead`);
  return entries.some(([key]) => key.startsWith("$")) ? `{"$map":${list(entries)}}` : object(entries);
}

// Requests and replies

/** Writes a snapshot. Arrays that share memory still share it afterwards, where Node would copy each apart. */
class SnapshotWriter extends v8.DefaultSerializer {
  #copies = new Map(); // A SharedArrayBuffer cannot be written as it is.

  bytesOf(snapshot) {
    this.writeHeader();
    this.writeValue(snapshot);
    return this.releaseBuffer();
  }

  _writeHostObject(view) {
    const { buffer, byteOffset, length = view.byteLength } = view;
    if (buffer instanceof SharedArrayBuffer && !this.#copies.has(buffer))
      this.#copies.set(buffer, Uint8Array.from(new Uint8Array(buffer)).buffer);
    const kind = Buffer.isBuffer(view) ? "Buffer" : view[Symbol.toStringTag];
    this.writeValue([kind, this.#copies.get(buffer) ?? buffer, byteOffset, length]);
  }
}

class SnapshotReader extends v8.DefaultDeserializer {
  _readHostObject() {
    const [kind, ...place] = this.readValue();
    return kind === "Buffer" ? Buffer.from(...place) : new globalThis[kind](...place);
  }
}

class Requests {
  #pieces = process.stdin[Symbol.asyncIterator]();
  #unread = Buffer.alloc(0);

  /** Returns the next line, or null at the end of the input. */
  async line() {
    let end;
    while ((end = this.#unread.indexOf("\n")) < 0) if (!(await this.#fill(this.#unread.length + 1))) return null;
    return (await this.bytes(end + 1)).toString("utf8", 0, end);
  }

  async bytes(count) {
    if (!(await this.#fill(count))) throw new Error("the input ended inside a snapshot");
    const taken = this.#unread.subarray(0, count);
    this.#unread = this.#unread.subarray(count);
    return taken;
  }

  /** Reads until so many bytes are at hand, and tells whether the input had them. */
  async #fill(count) {
    const pieces = [this.#unread];
    for (let size = this.#unread.length; size < count; size += pieces.at(-1).length) {
      const { value, done } = await this.#pieces.next();
      if (done) return false;
      pieces.push(value);
    }
    if (pieces.length > 1) this.#unread = Buffer.concat(pieces);
    return true;
  }
}

function reply(value, raw = []) {
  const json = Buffer.from(encode(value, raw)), size = raw.reduce((sum, bytes) => sum + bytes.length, 0);
  send(Buffer.concat([Buffer.from(`reply ${json.length} ${size}\n`), json, ...raw]));
}

function seedOf(text) {
  if (!/^(0|-?[1-9]\d*)$/.test(text)) return text;
  return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
}

function greeting({ make, chunk, value, state, step, systems, save, load, ...others }) {
  if (Object.keys(others).length) throw new TypeError(`serve does not take ${Object.keys(others).join(", ")}`);
  if (!(chunk || value || state)) throw new TypeError("serve needs chunk, value or state");
  if (state && !step === !systems) throw new TypeError("a simulation needs either step or systems");
  if (!save !== !load) throw new TypeError("save and load go together");
  const words = { world: chunk, simulation: state, function: value, systems, save, reseed: true };
  return `goldenhash 1 ${Object.keys(words).filter((word) => words[word]).join(" ")}\n`;
}

async function answer(program) {
  send(greeting(program));
  const { make = (seed) => seed, systems = {} } = program;
  const requests = new Requests(), names = Object.keys(systems);
  let subject, events = [];
  for (let line; (line = await requests.line()) !== null; ) {
    const [request] = line.split(" ", 1), rest = line.slice(request.length + 1);
    switch (request) {
      case "seed":
        subject = await make(seedOf(rest));
        events = [];
        break;
      case "event":
        events.push(rest);
        break;
      case "chunk":
        reply(await program.chunk(subject, ...rest.split(" ").map(Number)));
        break;
      case "value":
      case "state":
        reply(await program[request](subject));
        break;
      case "step":
        await program.step(subject, events.splice(0));
        reply(null);
        break;
      case "systems":
        reply(names);
        break;
      case "system":
        await systems[rest](subject, [...events]);
        if (rest === names.at(-1)) events = [];
        reply(null);
        break;
      case "save":
        reply(null, [new SnapshotWriter().bytesOf(await program.save(subject))]);
        break;
      case "load": {
        const [json, raw] = rest.split(" ").map(Number);
        const reader = new SnapshotReader((await requests.bytes(json + raw)).subarray(json));
        reader.readHeader();
        subject = await program.load(subject, reader.readValue());
        if (Object(subject) !== subject) throw new TypeError("load must return the simulation");
        reply(null);
        break;
      }
      default:
        throw new Error(`the request "${request}" is unknown; print this file again with goldenhash helper`);
    }
  }
}

/**
 * Answers requests until the input ends, and then exits. Any of the functions may be async.
 *
 *   make(seed)              returns the world or simulation; by default, the seed itself. A seed is a
 *                           number, a BigInt if it is too large for one, or text.
 *   chunk(world, cx, cz)    for check_world; returns the chunk
 *   value(world)            for check_function and check_seeds
 *   state(sim)              for check_simulation; returns the state. It needs one of the next two.
 *   step(sim, events)       advances one tick. The events are a list of texts.
 *   systems                 an object of functions like `step`, which run in their order
 *   save(sim)               returns a snapshot: data that structuredClone can copy
 *   load(sim, snapshot)     returns the restored simulation, which may be `sim` itself
 *
 * A value is made of null, booleans, numbers, BigInts, text, arrays, typed arrays, Buffers, Sets, Maps and
 * objects. An object counts by its own enumerable properties, so not by its getters or #private fields.
 */
function serve(program) {
  // An empty write calls back once all before it has left, which an exit would otherwise cut short.
  answer(program).then(
    () => send("", () => process.exit(0)),
    (error) => {
      console.error(error);
      process.stderr.write("", () => process.exit(1));
    },
  );
}

module.exports = { serve, array, keyed, chunk, float, record };
