// Listens to the events of jest-circus, which runs Jest's tests, through the environment of each file.
'use strict';

const { pathOf, stackOf, failure, record, recordLoadError, note } = require('./report.cjs');
const { begin } = require('./running.cjs');

function titlesOf(block) {
  return block.parent ? [...titlesOf(block.parent), block.name] : [];
}

// An error may come as a pair: what was thrown, and an Error made where the test or hook was declared.
function failureOf(error) {
  const [thrown, declared] = Array.isArray(error) ? error : [error];
  // Jest turns an error of Node's assert into one text, with the stack.
  const text = !thrown?.stack && thrown?.message;
  const fields = text ? failure(text.split(/\n\s+at /)[0]) : failure(thrown ?? declared);
  const stack = fields.stack ?? stackOf(text ? { stack: text } : declared);
  // Its source maps give a frame the name of what the line calls, not that of its function.
  return { ...fields, stack: stack.map(({ path, line }) => ({ path, line })) };
}

function listener(path) {
  const tests = new Map();
  // Its own for each file, since a worker may run the same file for two projects.
  const seen = new Map();
  return ({ name, test, hook, error, describeBlock }) => {
    if (name === 'test_start') {
      const line = stackOf(test.asyncError).pop()?.line;
      if (tests.has(test)) record(tests.get(test).name, { retried: true });
      else tests.set(test, begin(path, line, titlesOf(test), seen));
    } else if (name === 'test_skip' || name === 'test_todo') {
      tests.get(test)?.end({ outcome: 'skipped' });
    } else if (name === 'test_done') {
      const outcome = test.failing ? 'skipped' : 'passed';
      tests.get(test)?.end(test.errors.length > 0 ? failureOf(test.errors[0]) : { outcome });
    } else if (name === 'hook_failure' && hook.type === 'afterAll') {
      begin(path, 0, [...titlesOf(describeBlock), 'afterAll'], seen).end({ ...failure(error), load_error: true });
    }
  };
}

module.exports = (module) => {
  const runFile = module.exports.default ?? module.exports;
  module.exports = async (globalConfig, config, environment, runtime, file, ...rest) => {
    const listen = listener(pathOf(file));
    const own = environment.handleTestEvent?.bind(environment);
    environment.handleTestEvent = (event, state) => {
      listen(event);
      return own?.(event, state);
    };
    note('start', 'jest');
    try {
      const result = await runFile(globalConfig, config, environment, runtime, file, ...rest);
      if (result.testExecError) recordLoadError(pathOf(file), result.testExecError);
      return result;
    } catch (error) {
      recordLoadError(pathOf(file), error);
      throw error;
    } finally {
      note('end', 'jest');
    }
  };
};
