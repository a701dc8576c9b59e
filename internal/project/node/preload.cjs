// Every Node process of the check loads this first. It adds our hooks to the test runner, if the process has one.
'use strict';

const Module = require('module');
const { realpathSync } = require('fs');
const { join } = require('path');
const { isMainThread } = require('worker_threads');

// Each of these is loaded once its runner is, since most processes of a check run no tests.
const runners = [
  [/\/node_modules\/tape\/lib\/test\.js$/, './tape.cjs'],
  [/\/node_modules\/mocha\/lib\/mocha\.c?js$/, './mocha.cjs'],
  [/\/node_modules\/jest-circus\/(build\/)?runner\.js$/, './jest.cjs'],
  [/\/node_modules\/@jest\/test-sequencer\/build\/index\.js$/, './jest_order.cjs'],
];

function hookRunners() {
  const load = Module.prototype.load;
  Module.prototype.load = function (filename) {
    const loaded = load.apply(this, arguments);
    for (const [pattern, hook] of runners) {
      if (pattern.test(filename)) require(hook)(this);
    }
    return loaded;
  };
}

function mainScript() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return '';
  }
}

// changeOptions drops the options that match, and adds others.
function changeOptions(dropped, added) {
  const args = process.argv.splice(2).filter((arg) => !dropped.test(arg));
  args.splice(args.includes('--') ? args.indexOf('--') : args.length, 0, ...added);
  process.argv.push(...args);
}

// In a second run, the files of the chosen tests narrow the command.
function addVitestReporter(tests) {
  const args = process.argv;
  const added = [`--reporter=${join(__dirname, 'vitest_reporter.mjs')}`];
  if (!args.some((arg) => arg.startsWith('--reporter'))) added.push('--reporter=default');
  added.push(...new Set(tests.map((test) => join(process.env.SANDPIPER_WORKSPACE, test.path))));
  if (args[2] === 'watch' || args[2] === 'dev') args[2] = 'run';
  changeOptions(/^(--watch(=true)?|-w)$/, added);
}

// noteRunner names a runner whose files each report their own start and end, since it may find none.
function noteRunner(name) {
  const { note } = require('./report.cjs');
  note('start', name);
  note('end', name);
}

function main() {
  const script = mainScript();
  const { chosen, processName } = require('./report.cjs');
  const secondRun = Object.keys(chosen).length > 0;
  const own = Object.values(chosen).filter((test) => test.process === processName);
  // node --test has a process for each file. The mark tells it from those that the file starts.
  const isTestFile = process.env.NODE_TEST_CONTEXT && isMainThread && !process.env.SANDPIPER_TEST_FILE;
  if (isTestFile) process.env.SANDPIPER_TEST_FILE = script;
  if (isTestFile && secondRun && own.length === 0) process.exit(0);
  hookRunners();
  if (/\/node_modules\/vitest\/vitest\.mjs$/.test(script) && process.argv[2] !== 'list') {
    // Its tests run in workers.
    return addVitestReporter(own);
  }
  const flags = process.execArgv.join(' ');
  if (/\/node_modules\/jest(-cli)?\/bin\/jest\.js$/.test(script) && isMainThread) {
    noteRunner('jest');
    // No failure hides the tests after it, and nothing waits for a change.
    const bail = process.argv.findIndex((arg) => arg === '--bail' || arg === '-b');
    if (bail > 0 && /^\d+$/.test(process.argv[bail + 1])) process.argv.splice(bail + 1, 1);
    changeOptions(/^(--watch(All)?(=true)?|--bail(=.*)?|-b)$/, ['--bail=0']);
  } else if (/\/node_modules\/mocha\/bin\//.test(script)) {
    changeOptions(/^(--watch|-w)$/, []);
  } else if (/\/node_modules\/nyc\/bin\/nyc\.js$/.test(script) && secondRun) {
    // nyc rewrites the code with no source map, so that no line is where it was.
    process.argv.splice(2, 0, '--instrument=false', '--cache=false');
  } else if (/--test( |$)/.test(flags) && !process.env.NODE_TEST_CONTEXT && !/isolation[= ]none/.test(flags)) {
    // This process only starts one for each file.
    noteRunner('node:test');
  } else if ((script && !script.includes('/node_modules/')) || /isolation[= ]none/.test(flags)) {
    require('./node_test.cjs')(isTestFile);
  }
  // V8 counts the blocks only of code that it compiles after this.
  if (own.length > 0) require('./inspector.cjs').start();
}

// A runner that a test starts is part of that test.
if (process.env.SANDPIPER_WORKSPACE && !process.env.SANDPIPER_IN_TEST) main();
