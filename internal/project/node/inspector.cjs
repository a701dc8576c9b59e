// Asks V8 which blocks ran, and what the variables held when an error was thrown.
'use strict';

const { Session } = require('inspector');
const { SourceMap } = require('module');
const { existsSync, readFileSync } = require('fs');
const { fileURLToPath, pathToFileURL } = require('url');
const { pathOf, linesOf } = require('./report.cjs');

const maxThrows = 50;
const maxValues = 8;
const maxFrames = 10;

let session;
let debugging = false;
let pauseOn = 'all';
// current is the trace that gets the values of a throw.
let current;
// Where each script came from, and each script once it has been read, by id.
const origins = new Map();
const scripts = new Map();

// A session in the same thread answers at once.
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_, result) => (answer = result));
  return answer;
}

function start() {
  if (session) return;
  session = new Session();
  session.connect();
  ask('Profiler.enable');
  ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
}

function startDebugger() {
  if (debugging) return;
  debugging = true;
  session.on('Debugger.scriptParsed', ({ params }) => pathOf(params.url) && origins.set(params.scriptId, params));
  session.on('Debugger.paused', ({ params }) => noteValues(params.callFrames));
  ask('Debugger.enable');
}

// readSourceMap returns a script's map, if it has one, and the URL from which the map's sources are named.
function readSourceMap({ url, sourceMapURL }) {
  const base = url.startsWith('file:') ? url : pathToFileURL(url);
  try {
    if (sourceMapURL.startsWith('data:')) {
      const text = Buffer.from(sourceMapURL.slice(sourceMapURL.indexOf(',') + 1), 'base64');
      return { map: new SourceMap(JSON.parse(text)), base };
    }
    const file = new URL(sourceMapURL, base);
    const found = sourceMapURL && existsSync(fileURLToPath(file));
    return found ? { map: new SourceMap(JSON.parse(readFileSync(file))), base: file } : {};
  } catch {
    return {};
  }
}

// A Script is code as V8 got it, which a runner may have wrapped or compiled from another language.
class Script {
  constructor(origin) {
    Object.assign(this, readSourceMap(origin));
    this.path = pathOf(origin.url);
    this.paths = new Map();
    this.text = ask('Debugger.getScriptSource', { scriptId: origin.scriptId })?.scriptSource ?? '';
    // words has the offset of each word, with the place that it came from.
    this.words = [];
    let offset = 0;
    this.text.split('\n').forEach((text, row) => {
      for (const word of text.startsWith('//#') ? [] : text.matchAll(/[\w$]+|^\s*[^\s\w$})\]]/g)) {
        const place = this.place(row, word.index);
        // A compiler maps the code that it adds, such as that for exports, to a line that has nothing of it.
        const original = place && linesOf(place.path)[place.line - 1]?.includes(word[0].trim());
        if (original) this.words.push({ offset: offset + word.index, ...place });
      }
      offset += text.length + 1;
    });
  }

  // place returns the file and line, from 1, of a row and column that count from 0.
  place(row, column) {
    if (!this.map) return { path: this.path, line: row + 1 };
    const { generatedLine, originalLine, originalSource } = this.map.findEntry(row, column);
    if (generatedLine !== row || originalSource === undefined) return undefined;
    if (!this.paths.has(originalSource)) {
      const path = pathOf(new URL(originalSource, this.base).href);
      // A compiler that works in memory names the file itself, but from a folder of its own choice.
      const itself = this.map.payload.sources.length === 1 && linesOf(path).length === 0;
      this.paths.set(originalSource, itself ? this.path : path);
    }
    return { path: this.paths.get(originalSource), line: originalLine + 1 };
  }

  // ran returns the words that ran. A range overrides the longer ones around it.
  ran(functions) {
    const ranges = functions.flatMap((f) => f.ranges);
    ranges.sort((a, b) => b.endOffset - b.startOffset - (a.endOffset - a.startOffset));
    const ran = new Uint8Array(this.text.length);
    for (const range of ranges) ran.fill(range.count > 0, range.startOffset, range.endOffset);
    return this.words.filter((word) => ran[word.offset]);
  }
}

function scriptOf(id) {
  if (!scripts.has(id) && origins.has(id)) scripts.set(id, new Script(origins.get(id)));
  return scripts.get(id);
}

function brief(value) {
  if (value.type === 'string') return JSON.stringify(value.value);
  if (!value.preview || (value.subtype && value.subtype !== 'array')) {
    return (value.description ?? String(value.value)).split('\n')[0];
  }
  const isArray = value.subtype === 'array';
  const parts = value.preview.properties.map(({ name, type, value: text }) => {
    const shown = type === 'string' ? JSON.stringify(text) : text || type;
    return isArray ? shown : `${name}: ${shown}`;
  });
  if (value.preview.overflow) parts.push('...');
  return isArray ? `[${parts.join(', ')}]` : `{${parts.join(', ')}}`;
}

// valuesOn evaluates the names and chains of properties on a line. V8 refuses any that has a side effect.
function valuesOn(text, callFrameId) {
  const values = new Map();
  const code = text.replace(/(['"])(\\.|.)*?\1|\/\/.*/g, '');
  for (const [chain] of code.matchAll(/(?<![\w$.])[A-Za-z_$][\w$]*(\.[A-Za-z_$][\w$]*)*/g)) {
    if (/^(true|false|null|undefined)$/.test(chain) || chain.split('.')[0] in globalThis) continue;
    for (const parts = chain.split('.'); parts.length > 0 && values.size < maxValues; parts.pop()) {
      const expression = parts.join('.');
      const options = { callFrameId, expression, throwOnSideEffect: true, generatePreview: true, silent: true };
      const answer = ask('Debugger.evaluateOnCallFrame', options);
      if (!answer || answer.exceptionDetails || answer.result.type === 'function') continue;
      values.set(expression, brief(answer.result));
      break;
    }
  }
  return [...values].map(([name, text]) => ({ name, text }));
}

function noteValues(callFrames) {
  if (!current) return;
  const own = callFrames.filter(({ location }) => origins.has(location.scriptId)).slice(0, maxFrames);
  for (const { location, callFrameId } of own.reverse()) {
    const place = scriptOf(location.scriptId).place(location.lineNumber, location.columnNumber);
    if (!place) continue;
    const values = valuesOn(linesOf(place.path)[place.line - 1] ?? '', callFrameId);
    current.thrown.set(`${place.path}:${place.line}`, { ...place, values });
  }
  current.throws++;
  if (current.throws >= maxThrows) ask('Debugger.setPauseOnExceptions', { state: 'none' });
}

function newTrace(withValues) {
  start();
  startDebugger();
  return { withValues, covered: new Map(), thrown: new Map(), throws: 0 };
}

// handOver gives what ran since the last call to one trace, and what is thrown from now on to another.
// Either may be missing.
function handOver(before, after) {
  ask('Debugger.setPauseOnExceptions', { state: 'none' });
  const { result } = ask('Profiler.takePreciseCoverage');
  for (const { scriptId, functions } of before ? result : []) {
    for (const { path, line } of scriptOf(scriptId)?.ran(functions) ?? []) {
      if (!before.covered.has(path)) before.covered.set(path, new Set());
      before.covered.get(path).add(line);
    }
  }
  current = after?.withValues && after.throws < maxThrows ? after : undefined;
  if (current) ask('Debugger.setPauseOnExceptions', { state: pauseOn });
}

function ignoreCaughtErrors() {
  pauseOn = 'uncaught';
}

function fieldsOf(trace) {
  const covered = Object.fromEntries([...trace.covered].map(([path, lines]) => [path, [...lines]]));
  return { covered, thrown: [...trace.thrown.values()] };
}

module.exports = { start, newTrace, handOver, ignoreCaughtErrors, fieldsOf };
