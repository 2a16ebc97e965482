import type { VNode } from 'preact';
import { InfoCard } from '../parts/loaded.js';
import { href, route, useTitle } from '../state/router.js';

export function NotFoundView(): VNode {
  useTitle('Not found');
  return (
    <InfoCard title="There is no page at this address">
      <p>
        <code>{route.value}</code> may be mistyped, or cut short.
      </p>
      <p>
        Go to the <a href={href('/')}>overview</a>, or to the <a href={href('/runs')}>latest runs</a>.
      </p>
    </InfoCard>
  );
}
