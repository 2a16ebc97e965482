export interface HistoryLimits {
  /** A conversation is evicted once it has been idle for this long. */
  readonly idleMs: number;
  /** Past this, a conversation loses its oldest calls. One value may take a quarter of it. */
  readonly maxConversationBytes: number;
  /** Past this, the conversations that have been idle longest are evicted. */
  readonly maxBytes: number;
}

export interface LocalGuardOptions extends Partial<HistoryLimits> {
  /** Rule files, folders, `pack:NAME`, or rule sets as objects. */
  readonly rules: string | object | readonly (string | object)[];
  /** This is the agent's service name, for checks that give none. */
  readonly service?: string | undefined;
}

export const DEFAULT_LIMITS: HistoryLimits = {
  idleMs: 24 * 3_600_000,
  maxConversationBytes: 16 * 2 ** 20,
  maxBytes: 256 * 2 ** 20,
};

export function limitsOf(options: Partial<HistoryLimits>): HistoryLimits {
  const limitOf = (name: keyof HistoryLimits): number => {
    const value = options[name] ?? DEFAULT_LIMITS[name];
    if (typeof value === 'number' && value > 0) return value;
    throw new RangeError(`createGuard: ${name} must be a number above 0, not ${value}`);
  };
  const maxBytes = limitOf('maxBytes');
  return {
    idleMs: limitOf('idleMs'),
    maxConversationBytes: Math.min(limitOf('maxConversationBytes'), maxBytes),
    maxBytes,
  };
}
