// Follows the tests of node:test. A reporter would not do: it runs in another process, and hears of a test too late
// to record its lines. Each test is an AsyncResource, which is how its class is found.
'use strict';

const { createHook } = require('async_hooks');

function titlesOf(test) {
  return test.parent ? [...titlesOf(test.parent), test.name] : [];
}

function resultOf(test, failure) {
  if (test.skipped || test.isTodo) return { outcome: 'skipped' };
  const subtestsFailed = test.subtests.some((inner) => !inner.passed && !inner.isTodo);
  if (test.passed && !subtestsFailed) return { outcome: 'passed' };
  if (test.passed || test.error?.failureType === 'subtestsFailed') return { only_subtests_failed: true };
  return failure(test.error?.cause ?? test.error);
}

function follow(prototype) {
  const { pathOf, failure } = require('./report.cjs');
  const { begin, reportCrashes } = require('./running.cjs');
  const tests = new WeakMap();
  const start = (test) => {
    const path = pathOf(test.loc?.file ?? process.argv[1]);
    if (!tests.has(test)) tests.set(test, begin(path, test.loc?.line, titlesOf(test)));
    return tests.get(test);
  };
  const isTest = (test) => test.constructor.name === 'Test' && test.parent && !test.filtered;
  const { run, postRun } = prototype;
  prototype.run = function (...args) {
    if (isTest(this)) start(this);
    return run.apply(this, args);
  };
  prototype.postRun = function (...args) {
    const result = resultOf(this, failure);
    // A suite counts only if it failed by itself, as in a hook.
    if (isTest(this) || (this.constructor.name === 'Suite' && result.outcome === 'failed')) start(this).end(result);
    // This starts the next test, so it comes last.
    return postRun.apply(this, args);
  };
  reportCrashes();
}

module.exports = () => {
  // The runner only starts a process for each file, unless it is told to run them itself.
  const flags = process.execArgv.join(' ');
  if (/--test( |$)/.test(flags) && !process.env.NODE_TEST_CONTEXT && !/isolation[= ]none/.test(flags)) return;
  // A file may fail before it declares its first test.
  if (process.env.NODE_TEST_CONTEXT) require('./running.cjs').reportCrashes();
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== 'Test' || resource.constructor.name !== 'Test') return;
      hook.disable();
      follow(Object.getPrototypeOf(resource));
    },
  }).enable();
};
