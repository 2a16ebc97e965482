import type { VNode } from 'preact';
import type { Info } from '../../read/api/about.js';
import { BASE } from '../state/base.js';
import { useResource } from '../state/resource.js';
import { href, route } from '../state/router.js';
import { InfoCard, Loaded } from './loaded.js';
import type { RunList } from './run-table.js';

function FirstTrace({ needsToken }: { needsToken: boolean }): VNode {
  const endpoint = location.origin + BASE.slice(0, -1);
  const settings = [
    `export OTEL_EXPORTER_OTLP_ENDPOINT=${endpoint}`,
    'export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf',
    ...(needsToken ? ['export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20$INGEST_TOKEN"'] : []),
  ];
  const collector = [
    'exporters:',
    '  otlp_http/trailcheck:',
    `    endpoint: ${endpoint}`,
    '    retry_on_failure: { max_elapsed_time: 0s, initial_interval: 500ms, max_interval: 1s }',
    ...(needsToken ? ['    headers:', `      Authorization: Bearer \${env:INGEST_TOKEN}`] : []),
  ];
  return (
    <InfoCard title="Send your first trace">
      <p>Point an agent's OpenTelemetry exporter here, and run it. Its run appears on this page by itself.</p>
      <pre>{settings.join('\n')}</pre>
      <p>From an OpenTelemetry Collector, add an exporter to the traces pipeline, ahead of any sampling:</p>
      <pre>{collector.join('\n')}</pre>
      <p>
        To lose nothing in an outage, start from <code>config/collector/beside.yaml</code>, which keeps its queue on
        disk.
      </p>
      {needsToken && (
        <p>
          Set <code>INGEST_TOKEN</code> to <code>auth.ingest_token</code> from the service's config.
        </p>
      )}
      <p>With no agent at hand, see example agents being caught:</p>
      <pre>trailcheck demo</pre>
      <p class="quiet">Only a trace with a tool, model, agent or approval span is graded and listed.</p>
    </InfoCard>
  );
}

/** Says why a list is empty: either the filters match nothing, or the service has no trace at all. */
export function NoRuns(): VNode {
  const any = useResource<RunList>('/trajectories?limit=1', { live: true });
  const info = useResource<Info>('/info');
  return (
    <Loaded resource={any}>
      {({ trajectories }) =>
        trajectories.length === 0 ? (
          <Loaded resource={info}>{(about) => <FirstTrace needsToken={about.ingest_needs_token} />}</Loaded>
        ) : (
          <InfoCard title="No run matches">
            <p>
              There are runs outside these filters.{' '}
              <a href={href(route.value, { since: 'all' })}>Show everything that is stored</a>
            </p>
          </InfoCard>
        )
      }
    </Loaded>
  );
}
