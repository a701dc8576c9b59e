// Follows the tests of node:test. A reporter would not do: it runs in another process, and hears of a test too late
// to record its lines. Each test is an AsyncResource, which is how its class is found.
'use strict';

const { createHook } = require('async_hooks');
const { pathOf, linesOf, failure, record, note } = require('./report.cjs');

const runner = 'node:test';
// The tests and suites that were declared and have not ended. It is null before the first.
let unfinished = null;

function titlesOf(test) {
  return test.parent ? [...titlesOf(test.parent), test.name] : [];
}

function resultOf(test) {
  if (test.skipped || test.isTodo) return { outcome: 'skipped' };
  const subtestsFailed = test.subtests.some((inner) => !inner.passed && !inner.isTodo);
  if (test.passed && !subtestsFailed) return { outcome: test.expectFailure ? 'skipped' : 'passed' };
  if (test.passed || test.error?.failureType === 'subtestsFailed') return { outcome: 'failed', by_subtests: true };
  return failure(test.error?.cause ?? test.error);
}

function follow(prototype) {
  const { begin, reportCrashes } = require('./running.cjs');
  const tests = new WeakMap();
  const start = (test) => {
    // A helper may declare the same test for several files, so the name has the file that is being run.
    const declared = pathOf(test.loc?.file);
    const path = (process.env.NODE_TEST_CONTEXT && pathOf(process.argv[1])) || declared || pathOf(process.argv[1]);
    if (!tests.has(test)) tests.set(test, begin(path, path === declared ? test.loc.line : 0, titlesOf(test)));
    return tests.get(test);
  };
  const isTest = (test) => test.constructor.name === 'Test' && test.parent && !test.filtered;
  const { run, postRun, createSubtest } = prototype;
  unfinished = new Set();
  prototype.createSubtest = function (...args) {
    const test = createSubtest.apply(this, args);
    if (!test.filtered) unfinished.add(test);
    return test;
  };
  prototype.run = function (...args) {
    if (isTest(this)) start(this);
    return run.apply(this, args);
  };
  prototype.postRun = function (...args) {
    const result = resultOf(this);
    if (isTest(this)) start(this).end(result);
    // A suite counts only if it failed by itself, as in a hook.
    const failedItself = this.constructor.name === 'Suite' && result.outcome === 'failed' && !result.by_subtests;
    if (failedItself) start(this).end({ ...result, load_error: true });
    unfinished.delete(this);
    // This starts the next test, so it comes last.
    return postRun.apply(this, args);
  };
  reportCrashes();
}

// noteRun tells a process that ran to its end from one that was ended before its tests were.
function noteRun() {
  note('start', runner);
  let drained = false;
  let crashed = false;
  process.once('beforeExit', () => (drained = true));
  process.once('uncaughtExceptionMonitor', () => (crashed = !unfinished));
  process.once('exit', (status) => {
    if (drained || crashed || unfinished?.size === 0) note('end', runner);
    if (drained && !unfinished && status === 0) recordScript();
  });
}

// recordScript counts a file of plain assertions as one test, as Node does. It leaves out the helpers beside tests.
function recordScript() {
  const path = pathOf(process.argv[1]);
  const text = linesOf(path).join('\n');
  if (/test[^/]*$/.test(path) && /^assert\b/m.test(text) && !text.includes('node:test')) {
    record(path, { path, outcome: 'passed' });
  }
}

module.exports = (isTestFile) => {
  // A file may fail before it declares its first test.
  if (isTestFile) {
    noteRun();
    require('./running.cjs').reportCrashes();
  }
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== 'Test' || resource.constructor.name !== 'Test') return;
      hook.disable();
      if (!isTestFile) noteRun();
      follow(Object.getPrototypeOf(resource));
    },
  }).enable();
};
