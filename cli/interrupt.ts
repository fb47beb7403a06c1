/** The shell's exit status for Ctrl-C. */
export const INTERRUPTED = 130;

/** How long work has to wind down before the process ends regardless. */
const GRACE_MILLISECONDS = 2000;

const controller = new AbortController();

/** Aborted by Ctrl-C, or by a request to terminate. */
export const interruption: AbortSignal = controller.signal;

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
  process.on(signal, () => {
    controller.abort();
    setTimeout(() => process.exit(INTERRUPTED), GRACE_MILLISECONDS).unref();
  });
