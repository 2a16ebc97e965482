const REPEAT_AFTER_MS = 60_000;
const recent = new Set<string>();

/** An outage or a mistake in the set-up fails every call in the same way, so a warning is not repeated at once. */
export function warn(message: string): void {
  if (recent.has(message)) return;
  recent.add(message);
  setTimeout(() => recent.delete(message), REPEAT_AFTER_MS).unref();
  process.emitWarning(message, 'TrailcheckWarning');
}

const said = new Set<string>();

/** This is for what stays true as long as the process runs. */
export function warnOnce(message: string): void {
  if (said.has(message)) return;
  said.add(message);
  warn(message);
}
