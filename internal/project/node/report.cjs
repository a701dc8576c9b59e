// Writes the report, a JSON record a line, for all of Node's runners.
'use strict';

// Taken by name, since a test may replace them in their modules.
const { appendFileSync, existsSync, readFileSync, realpathSync } = require('fs');
const { join, resolve } = require('path');
const { fileURLToPath } = require('url');
const { inspect } = require('util');
const { stringify } = JSON;

const workspace = realpathSync(process.env.SANDPIPER_WORKSPACE) + '/';
const chosenFile = join(__dirname, '..', 'chosen.json');
const frameLine = /^\s+at (?:async )?(?:(.+?) \()?(.+?):(\d+):\d+\)?$/gm;
const maxMessage = 5500;
const maxOperand = 1000;

// The tests whose lines are to be recorded, by name. It is empty in the first run.
const chosen = existsSync(chosenFile) ? JSON.parse(readFileSync(chosenFile, 'utf8')) : {};
// The second run knows a process by this.
const processName = process.argv.slice(1).join(' ').slice(0, 200);

function record(name, fields) {
  appendFileSync(join(__dirname, 'report'), stringify({ name, ...fields }) + '\n');
}

function note(event, runner) {
  appendFileSync(join(__dirname, '..', 'runs'), `${event} ${runner}\n`);
}

// failedFirst moves to the front the items whose files had a failure last time.
function failedFirst(items, fileOf) {
  const first = new Set(readFileSync(join(__dirname, '..', 'first'), 'utf8').split('\n').filter(Boolean));
  const isFirst = (item) => first.has(pathOf(fileOf(item)));
  return [...items.filter(isFirst), ...items.filter((item) => !isFirst(item))];
}

// shorten drops the word in which the limit falls. It may be half a secret, which nothing would redact.
function shorten(text, limit) {
  if (text.length <= limit) return text;
  return `${text.slice(0, limit).split(/(?=\s)/).slice(0, -1).join('')} …`;
}

// pathOf returns the path in the workspace of a file or its URL, or '' if it is not the project's own.
function pathOf(file = '') {
  const path = file.startsWith('file:///') ? fileURLToPath(file) : file.split('?')[0];
  return path.startsWith(workspace) && !path.includes('/node_modules/') ? path.slice(workspace.length) : '';
}

const sources = new Map();

function linesOf(path) {
  if (!sources.has(path)) {
    sources.set(path, path && existsSync(workspace + path) ? readFileSync(workspace + path, 'utf8').split('\n') : []);
  }
  return sources.get(path);
}

// stackOf returns an error's frames in the workspace, the innermost last. One whose line is unknown has 0.
function stackOf(error) {
  const text = String(error?.stack ?? '');
  const frames = [];
  for (const [, caller = '', place, line] of text.matchAll(frameLine)) {
    // Mocha shortens the paths of a stack.
    const file = place.includes(':') ? place : resolve(place);
    const name = caller.endsWith('<anonymous>') ? '' : caller;
    // Lines that nyc rewrote are wrong. The second run has the right ones.
    const rewritten = process.env.NYC_CONFIG && globalThis.__coverage__?.[file] && !process.sourceMapsEnabled;
    if (pathOf(file)) frames.unshift({ path: pathOf(file), line: rewritten ? 0 : Number(line), function: name });
  }
  // The place of a syntax error comes before the message.
  const head = /^(?:SyntaxError: )?((?:file:\/\/)?\/[^:\n]+)(?::(\d+)\n|: .*\((\d+):\d+\)\n)/.exec(text);
  if (head && pathOf(head[1])) frames.push({ path: pathOf(head[1]), line: Number(head[2] ?? head[3]) });
  return frames;
}

const titles = new Map();

// lineOfTitle stands in for a test's line where the runner cannot tell it.
function lineOfTitle(path, title) {
  if (!titles.has(path)) {
    const quoted = (text, i) => [...text.matchAll(/(["'`])(.*?)\1/g)].map((match) => [match[2], i + 1]);
    titles.set(path, new Map(linesOf(path).flatMap(quoted).reverse()));
  }
  return titles.get(path).get(title) ?? 0;
}

function describe(value) {
  const options = { depth: 4, breakLength: Infinity, compact: true, maxArrayLength: 20, customInspect: false };
  return shorten(inspect(value, options), maxOperand);
}

// comparison adds both sides of a failed comparison to a message that lacks one of them.
function comparison(message, expected, actual) {
  const whole = message.includes(expected) && message.includes(actual);
  return whole ? message : `${message.trimEnd()}\nexpected: ${expected}\nactual:   ${actual}`;
}

// failure returns the fields of a record for a test that threw this value.
function failure(error) {
  if (typeof error?.message !== 'string') {
    return { outcome: 'failed', message: typeof error === 'string' ? error : describe(error) };
  }
  let message = shorten(error.matcherResult ? error.message : `${error.name}: ${error.message}`, maxMessage);
  if (error.expected !== undefined || error.actual !== undefined) {
    message = comparison(message, describe(error.expected), describe(error.actual));
  }
  return { outcome: 'failed', message, stack: stackOf(error) };
}

function recordLoadError(path, error) {
  const fields = failure(error);
  const file = path || fields.stack?.[0]?.path;
  record(file || '(loading the tests)', { path: file, load_error: true, ...fields });
}

// nameOf joins a file and titles. It numbers a name that is in `seen` already, and adds it there.
function nameOf(seen, path, titles) {
  const name = [path, ...titles].filter(Boolean).join(' > ');
  seen.set(name, (seen.get(name) ?? 0) + 1);
  return seen.get(name) > 1 ? `${name} #${seen.get(name)}` : name;
}

module.exports = {
  chosen, processName, record, recordLoadError, note, failedFirst, shorten, nameOf,
  pathOf, linesOf, lineOfTitle, stackOf, describe, comparison, failure,
};
