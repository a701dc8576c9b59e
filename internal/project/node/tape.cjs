// Listens to each of tape's tests.
'use strict';

const { stackOf, describe, comparison, note } = require('./report.cjs');
const { begin, reportCrashes, inspector } = require('./running.cjs');

const maxAssertions = 5;
const unfinished = new Set();

function messageOf(result) {
  const title = String(result.name);
  if (!('expected' in result)) return title;
  return comparison(`${title} (${result.operator})`, describe(result.expected), describe(result.actual));
}

// tape runs a subtest from within its parent's end(), so the frames outside its own run are left out.
function ownStack(error) {
  return stackOf({ stack: String(error?.stack).split(/\n\s+at Test\.run /)[0] });
}

// listen must be called while the test is being declared, which is how its place is known.
function listen(test, outerTitles) {
  const { path = '', line } = stackOf(new Error()).pop() ?? {};
  const titles = [...outerTitles, test.name];
  const failures = [];
  let running;
  if (outerTitles.length === 0 && !test._skip) unfinished.add(test);
  const finish = () => {
    unfinished.delete(test);
    if (failures.length === 0) return running?.end({ outcome: test._skip || test._todo ? 'skipped' : 'passed' });
    const message = failures.slice(0, maxAssertions).map(messageOf).join('\n');
    running?.end({ outcome: 'failed', message, stack: ownStack(failures[0].error) });
  };
  test.on('prerun', () => (running = begin(path, line, titles)));
  test.on('test', (inner) => listen(inner, titles));
  test.on('result', (result) => {
    if (typeof result !== 'object' || result.ok || result.todo) return;
    failures.push(result);
    // A wrong plan, or a missing end, is found when the process exits.
    if (test.ended || process._exiting) finish();
  });
  // First, since tape's own listener starts the next test.
  test.prependListener('end', finish);
}

module.exports = (module) => {
  reportCrashes();
  note('start', 'tape');
  // Only a process that has run out of work gets this event. With test.only, some tests never start.
  process.once('beforeExit', () => unfinished.clear());
  process.once('exit', () => unfinished.size === 0 && note('end', 'tape'));
  // tape's assertions throw nothing, but its comparisons catch many errors of their own.
  inspector?.ignoreCaughtErrors();
  const declare = (Test, args) => {
    const test = new Test(...args);
    listen(test, []);
    return test;
  };
  module.exports = new Proxy(module.exports, { construct: declare, apply: (Test, _, args) => declare(Test, args) });
};
