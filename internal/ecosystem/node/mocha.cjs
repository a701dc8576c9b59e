// Listens to Mocha's Runner.
'use strict';

const { pathOf, failure, recordLoadError } = require('./report.cjs');
const { begin } = require('./running.cjs');

function listen(runner) {
  // By title, since Mocha makes a copy of a test to try it again.
  let open;
  const runningOf = (test) => {
    if (open?.title !== test.fullTitle()) {
      open = { title: test.fullTitle(), running: begin(pathOf(test.file), 0, test.titlePath()) };
    }
    return open.running;
  };
  const ended = new WeakMap();
  const end = (test, fields) => {
    if (ended.has(test)) return ended.get(test).end(fields);
    ended.set(test, runningOf(test));
    open.running.end(fields);
    open = undefined;
  };
  runner.on('test', runningOf);
  runner.on('pass', (test) => end(test, { outcome: 'passed' }));
  runner.on('pending', (test) => end(test, { outcome: 'skipped' }));
  // First, since Mocha's reporter turns both sides of a comparison into text.
  runner.prependListener('fail', (test, error) => {
    // A hook that fails before a test fails that test.
    if (test.type !== 'hook' || !open) return end(test, failure(error));
    open.running.end(failure(error));
    open = undefined;
  });
}

module.exports = ({ exports: Mocha }) => {
  const { run } = Mocha.Runner.prototype;
  Mocha.Runner.prototype.run = function (...args) {
    listen(this);
    return run.apply(this, args);
  };
  const { loadFilesAsync } = Mocha.prototype;
  Mocha.prototype.loadFilesAsync = async function (...args) {
    let loading = '';
    this.suite.on('pre-require', (_, file) => (loading = file));
    try {
      return await loadFilesAsync.apply(this, args);
    } catch (error) {
      recordLoadError(pathOf(loading), error);
      throw error;
    }
  };
};
