// Listens to Mocha's Runner.
'use strict';

const { resolve } = require('path');
const { pathOf, failure, recordLoadError, note } = require('./report.cjs');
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
    if (test.type !== 'hook' || !open) return end(test, { ...failure(error), load_error: test.type !== 'test' });
    open.running.end(failure(error));
    open = undefined;
  });
}

module.exports = ({ exports: Mocha }) => {
  // A run starts with the loading of its files, if Mocha is asked to load them.
  let started = false;
  const start = () => {
    if (!started) note('start', 'mocha');
    started = true;
  };
  let loadErrors = 0;
  const { run } = Mocha.Runner.prototype;
  Mocha.Runner.prototype.run = function (done, ...rest) {
    start();
    listen(this);
    this.once('end', () => {
      started = false;
      note('end', 'mocha');
    });
    return run.call(this, (failures) => done?.(failures + loadErrors), ...rest);
  };
  // No failure hides the tests after it.
  const { bail } = Mocha.Suite.prototype;
  Mocha.Suite.prototype.bail = function (...args) {
    return bail.apply(this, args.length > 0 ? [false] : []);
  };
  const { loadFilesAsync } = Mocha.prototype;
  Mocha.prototype.loadFilesAsync = async function (...args) {
    start();
    const { files } = this;
    for (const file of files) {
      this.files = [file];
      try {
        await loadFilesAsync.apply(this, args);
      } catch (error) {
        loadErrors++;
        console.error(error);
        recordLoadError(pathOf(resolve(file)), error);
      }
    }
    this.files = files;
    this.lazyLoadFiles(true);
  };
};
