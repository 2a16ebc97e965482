import { SEVERITIES, type Severity } from '../../../../processors/model/verdict.js';
import type { Alert } from '../../../../processors/publishing/notices.js';
import { globs } from '../../../../processors/util/glob.js';
import { findingUrl } from '../../../../processors/views/links.js';
import { webhookBody } from '../../../export/exporters/webhook/body.js';
import { ServiceClient, Unreachable } from '../../../read/api/client.js';
import { prettyAlert } from '../../../read/reports/alert.js';
import { safeJson } from '../../../read/reports/json.js';
import { safeLine, styleFor } from '../../../read/reports/terminal.js';
import { sleep } from '../../../util/async.js';
import { EXIT } from '../../exit.js';

export interface TailOptions {
  readonly rule: readonly string[];
  readonly service: readonly string[];
  readonly minSeverity: Severity;
  readonly format: 'pretty' | 'json';
}

const RETRY_MS = 1000;

const note = (text: string): boolean => process.stderr.write(`${safeLine(text)}\n`);

function filterOf({ rule, service, minSeverity }: TailOptions): (alert: Alert) => boolean {
  const [isRule, isService] = [globs(rule), globs(service)];
  return ({ verdict, subject }) =>
    SEVERITIES.indexOf(verdict.severity) >= SEVERITIES.indexOf(minSeverity) &&
    (rule.length === 0 || isRule(verdict.rule) || isRule(`${verdict.ruleset}/${verdict.rule}`)) &&
    (service.length === 0 || isService(subject.service ?? ''));
}

/** Runs until it is interrupted. It reconnects only to a service that has answered before. */
export async function tail(url: string, options: TailOptions): Promise<void> {
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(EXIT.passed));
  process.stdout.once('error', () => process.exit(EXIT.passed));
  const service = new ServiceClient(url);
  const wanted = filterOf(options);

  // Warn of a misspelt rule, which would otherwise look like one that never fails.
  const loaded = (await service.rules()).flatMap(({ ruleset, id, mode }) =>
    mode === 'active' ? [id, `${ruleset}/${id}`] : [],
  );
  for (const name of options.rule) if (!loaded.some(globs([name]))) note(`warning: no active rule is named "${name}"`);

  let connections = 0;
  let isOpen = false;
  const onOpen = (): void => {
    isOpen = true;
    const isFirst = connections++ === 0;
    note(isFirst ? `Following ${service.base}` : 'Connected again. Findings may have been missed meanwhile.');
  };
  for (;;) {
    try {
      for await (const alert of service.alerts(onOpen)) {
        if (!wanted(alert)) continue;
        const page = findingUrl(service.base.href, alert.finding);
        const isJson = options.format === 'json';
        const text = isJson ? safeJson(webhookBody(alert, page)) : prettyAlert(alert, page, styleFor(process.stdout));
        await new Promise((written) => process.stdout.write(`${text}\n`, written));
      }
    } catch (error) {
      if (!(error instanceof Unreachable) || connections === 0) throw error;
    }
    if (isOpen) note('Lost the connection; trying again.');
    isOpen = false;
    await sleep(RETRY_MS);
  }
}
