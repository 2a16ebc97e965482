import type { Alert } from '../../../../processors/publishing/notices.js';

const MAX_LABEL_LENGTH = 100;
const MAX_ANNOTATION_LENGTH = 2000;

/** An alert as Alertmanager's v2 API takes it. Its labels are its identity. */
export interface PostedAlert {
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly startsAt: string;
  readonly endsAt: string;
  readonly generatorURL: string;
}

/** Label names that begin with two underscores are reserved. */
const labelName = (name: string): string => name.replace(/\W/g, '_').replace(/^_+|^(?=\d)|^$/, '_');

type Label = readonly [name: string, value: string | null | undefined];

const withValidNames = (labels: Readonly<Record<string, string>> = {}): Label[] =>
  Object.entries(labels).map(([name, value]) => [labelName(name), value]);

const nonEmpty = (pairs: readonly Label[], maxLength: number): Record<string, string> =>
  Object.fromEntries(pairs.flatMap(([name, value]) => (value ? [[name, value.slice(0, maxLength)]] : [])));

export function toPostedAlert(alert: Alert, url: string, endsAtMs: number): PostedAlert {
  const { finding, verdict, subject, atMs } = alert;
  const defaults = {
    alertname: 'TrailcheckFinding',
    service: subject.service,
    agent: subject.agent,
    version: subject.version,
  };
  const fixed = {
    ruleset: verdict.ruleset,
    rule: verdict.rule,
    kind: verdict.kind,
    severity: alert.alertSeverity ?? verdict.severity,
    finding_id: finding.id,
    blocked: finding.blocked && 'true',
  };
  const ruleLabels = withValidNames(verdict.labels);
  // A trace must not choose where its alert is routed, even by a label of ours that this alert happens to lack.
  const taken = new Set([...Object.keys(defaults), ...Object.keys(fixed), ...ruleLabels.map(([name]) => name)]);
  const stepLabels = withValidNames(finding.labels).filter(([name]) => !taken.has(name));
  const annotations = {
    summary: `${verdict.ruleset}/${verdict.rule} ${finding.blocked ? 'blocked a call' : 'failed'}`,
    description: finding.message,
    trajectory_id: subject.trajectoryId,
    trace_id: finding.trace_id,
    span_id: finding.span_id,
  };
  return {
    labels: {
      ...nonEmpty(Object.entries(defaults), MAX_LABEL_LENGTH),
      ...nonEmpty([...stepLabels, ...ruleLabels, ...Object.entries(fixed)], Number.POSITIVE_INFINITY),
    },
    annotations: nonEmpty(Object.entries(annotations), MAX_ANNOTATION_LENGTH),
    startsAt: new Date(Math.min(atMs, endsAtMs)).toISOString(),
    endsAt: new Date(endsAtMs).toISOString(),
    generatorURL: url,
  };
}

/** Ends an alert, though never before its start, which Alertmanager would refuse. */
export const resolved = (alert: PostedAlert, atMs: number): PostedAlert => ({
  ...alert,
  endsAt: new Date(Math.max(atMs, Date.parse(alert.startsAt))).toISOString(),
});
