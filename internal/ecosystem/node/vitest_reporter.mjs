// The reporter for Vitest. In a second run it also gives each project the set-up file that records lines.
import { fileURLToPath } from 'node:url';
import report from './report.cjs';
import namesIn from './vitest_tasks.cjs';

const outcomes = { pass: 'passed', fail: 'failed', skip: 'skipped', todo: 'skipped' };

// Vitest has turned both sides of a comparison into text, and has mapped the stack to the sources.
function failure(error) {
  let message = `${error.name}: ${error.message}`;
  const [expected, actual] = [error.expected, error.actual].map((side) => String(side).replace(/\n\s*/g, ' '));
  if (expected !== actual) message = report.comparison(message, expected, actual);
  const frames = (error.stacks ?? []).map(({ file, line, method }) => ({
    path: report.pathOf(file), line, function: method,
  }));
  const stack = error.loc?.file ? [{ path: report.pathOf(error.loc.file), line: error.loc.line }] : frames.reverse();
  return { outcome: 'failed', message, stack: stack.length > 0 ? stack : report.stackOf(error) };
}

export default class Reporter {
  written = new Set();

  onInit(vitest) {
    for (const { config } of vitest.projects) {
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
        report.record(name, { ...place, seconds, outcome: outcomes[task.result?.state ?? task.mode] });
      }
    }
  }

  onTestModuleEnd(module) {
    this.write(module.task);
  }

  onTestRunEnd(modules) {
    for (const module of modules) this.write(module.task);
  }

  // Before version 3, Vitest calls only this.
  onFinished(files = []) {
    for (const file of files) this.write(file);
  }
}
