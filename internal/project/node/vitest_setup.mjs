// Runs in Vitest's worker before each file of a second run.
import { createRequire } from 'node:module';
import { beforeEach } from 'vitest';

const load = createRequire(`${process.env.SANDPIPER_TESTS}/node/`);
const { follow } = load('./running.cjs');
const namesIn = load('./vitest_tasks.cjs');

let names;

beforeEach(({ task, onTestFinished }) => {
  if (!names?.has(task)) names = namesIn(task.file);
  onTestFinished(follow(names.get(task)).stop);
});
