import type { VNode } from 'preact';

/** Says what the guard did about a finding's call. An on-call engineer first needs to know whether the call ran. */
export function GuardChip({ blocked, approved }: { blocked?: boolean; approved?: boolean }): VNode | null {
  if (!blocked && !approved) return null;
  const [word, title] = blocked
    ? ['blocked', 'The guard stopped this call. It did not run.']
    : ['approved', 'The guard asked a person, who let this call run.'];
  return (
    <span class="chip pass" title={title}>
      {word}
    </span>
  );
}
