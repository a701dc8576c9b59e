// Names Vitest's tests, in the same way for its reporter and for its workers.
'use strict';

const { pathOf, nameOf } = require('./report.cjs');

// namesIn returns the name of each test and suite in a file.
module.exports = function namesIn(file) {
  const names = new Map();
  const seen = new Map();
  const visit = (task, titles) => {
    names.set(task, nameOf(seen, pathOf(file.filepath), titles));
    for (const inner of task.tasks ?? []) visit(inner, [...titles, inner.name]);
  };
  visit(file, []);
  return names;
};
