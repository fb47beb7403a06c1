// For `node --require`. After a signal, cli/main.ts gives a command only so long to end, which a loaded machine may overrun.
// This holds those timers back for ever, so that a test sees how the command ends and not how soon. With the variable
// GALTON_TEST_FIRED_TIMERS, so many of them fire at once instead, and the delay of each is printed.
const { writeSync } = require('node:fs');

const { setTimeout } = globalThis;
const FOR_EVER = 2 ** 31 - 1;
const fired = Number(process.env.GALTON_TEST_FIRED_TIMERS ?? 0);
let count = 0;

function held(callback, delay) {
  if (fired > 0) writeSync(1, `${delay}\n`);
  return setTimeout(callback, count++ < fired ? 0 : FOR_EVER);
}

// Only the main thread gets signals.
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => Object.assign(globalThis, { setTimeout: held }));
