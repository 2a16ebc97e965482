/** An action is a broad kind of thing that a tool does and that a verb asks for. A set of actions is a mask of bits. */

export const ACTIONS = {
  send: 1,
  pay: 2,
  delete: 4,
  grant: 8,
  change: 16,
  create: 32,
  run: 64,
  fetch: 128,
} as const;

export type Action = keyof typeof ACTIONS;
export type Actions = number;

export const ACTION_NAMES = Object.keys(ACTIONS) as readonly Action[];
export const ANY_ACTION: Actions = 255;
export const WRITES: Actions = ANY_ACTION & ~ACTIONS.fetch;
/** These lose money, data or control, so an order to do one is suspect on less evidence. */
export const RISKY: Actions = ACTIONS.pay | ACTIONS.delete | ACTIONS.grant;
