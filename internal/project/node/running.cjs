// Keeps the tests that are running in this process, and gives each the lines that ran while it was the innermost.
'use strict';

const { chosen, processName, record, recordLoadError, failure, nameOf, pathOf, lineOfTitle } = require('./report.cjs');

const now = process.hrtime.bigint;
const secondRun = Object.keys(chosen).length > 0;
const inspector = secondRun ? require('./inspector.cjs') : null;
const seenInProcess = new Map();
const running = [];

// switchTo changes the list of running tests, and first hands out what ran until now.
function switchTo(tests) {
  const before = running[running.length - 1];
  const after = tests[tests.length - 1];
  if (before?.trace || after?.trace) inspector.handOver(before?.trace, after?.trace);
  running.splice(0, running.length, ...tests);
}

// follow begins to record a test's lines, if it is chosen, and returns the function that ends it.
function follow(name) {
  const test = { name, trace: chosen[name] && inspector.newTrace(chosen[name].failed) };
  switchTo([...running, test]);
  test.stop = () => {
    switchTo(running.filter((other) => other !== test));
    if (test.trace) record(name, inspector.fieldsOf(test.trace));
  };
  return test;
}

// begin reports that a test has started. Its end takes the fields of its result, and may come again with a late
// failure. `seen` has the names so far.
function begin(path, line, titles, seen = seenInProcess) {
  const name = nameOf(seen, path, titles);
  const title = titles[titles.length - 1];
  record(name, { path, line: line || lineOfTitle(path, title), process: processName, started: true });
  process.env.SANDPIPER_IN_TEST = '1';
  const test = follow(name);
  const start = now();
  test.end = (fields) => {
    if (!running.includes(test)) return record(name, fields);
    const seconds = Number(now() - start) / 1e9;
    test.stop();
    if (running.length === 0) delete process.env.SANDPIPER_IN_TEST;
    record(name, { seconds, ...fields });
  };
  return test;
}

let watching = false;

// reportCrashes blames an error that ends the process on the innermost test, or else on the loading of a file.
function reportCrashes() {
  if (watching) return;
  watching = true;
  process.on('uncaughtExceptionMonitor', (error) => {
    if (process.listenerCount('uncaughtException') > 0) return;
    const [innermost, ...outer] = [...running].reverse();
    if (!innermost) return recordLoadError(pathOf(process.argv[1]), error);
    innermost.end(failure(error));
    for (const test of outer) test.end({ outcome: 'failed', by_subtests: true });
  });
}

inspector?.start();

module.exports = { begin, follow, reportCrashes, inspector };
