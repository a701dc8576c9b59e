// The reporter for Vitest. In a second run it also gives each project the set-up file that records lines.
import { fileURLToPath } from 'node:url';
import report from './report.cjs';
import namesIn from './vitest_tasks.cjs';

const outcomes = { pass: 'passed', fail: 'failed', skip: 'skipped', todo: 'skipped' };
const maxMessage = 4000;
const maxOperand = 1800;

const operand = (side) => report.shorten(String(side).replace(/\n\s*/g, ' '), maxOperand);

// Before version 3, a file is a pair of its project and its path.
function failedFirst(Sequencer) {
  return class extends Sequencer {
    async sort(files) {
      return report.failedFirst(await super.sort(files), (file) => file.moduleId ?? file[1]);
    }
  };
}

// Vitest has turned both sides of a comparison into text, and has mapped the stack to the sources.
function failure(error) {
  let message = report.shorten(`${error.name}: ${error.message}`, maxMessage);
  const [expected, actual] = [error.expected, error.actual].map(operand);
  if (expected !== actual) message = report.comparison(message, expected, actual);
  const frames = (error.stacks ?? []).map(({ file, line, method }) => ({
    path: report.pathOf(file), line, function: method,
  }));
  const stack = error.loc?.file ? [{ path: report.pathOf(error.loc.file), line: error.loc.line }] : frames.reverse();
  return { outcome: 'failed', message, stack: stack.length > 0 ? stack : report.stackOf(error) };
}

export default class Reporter {
  written = new Set();
  cut = false;
  ended = false;

  onInit(vitest) {
    report.note('start', 'vitest');
    const { sequence } = vitest.config;
    if (sequence.sequencer) sequence.sequencer = failedFirst(sequence.sequencer);
    // No failure hides the tests after it.
    vitest.config.bail = 0;
    for (const { config } of vitest.projects) {
      config.bail = 0;
      config.includeTaskLocation = true;
      if (Object.keys(report.chosen).length === 0) continue;
      config.setupFiles = [fileURLToPath(new URL('vitest_setup.mjs', import.meta.url)), ...config.setupFiles];
    }
  }

  write(file) {
    if (this.written.has(file.id)) return;
    this.written.add(file.id);
    for (const [task, name] of namesIn(file)) {
      const place = { path: report.pathOf(file.filepath), line: task.location?.line, process: report.processName };
      const [error] = task.result?.state === 'fail' ? (task.result.errors ?? []) : [];
      if (error) {
        report.record(name, { ...place, load_error: Boolean(task.tasks), ...failure(error) });
      } else if (!task.tasks) {
        const seconds = (task.result?.duration ?? 0) / 1000;
        const state = task.result?.state ?? task.mode;
        const outcome = state === 'pass' && task.fails ? 'skipped' : outcomes[state];
        // With no outcome, its worker has ended before it.
        this.cut ||= !outcome;
        report.record(name, { ...place, seconds, outcome, started: task.result?.state === 'run' });
      }
    }
  }

  onTestModuleEnd(module) {
    this.write(module.task);
  }

  end(files) {
    for (const file of files) this.write(file);
    if (!this.cut && !this.ended) report.note('end', 'vitest');
    this.ended = true;
  }

  onTestRunEnd(modules) {
    this.end(modules.map((module) => module.task));
  }

  // Before version 3, Vitest calls only this.
  onFinished(files = []) {
    this.end(files);
  }
}
