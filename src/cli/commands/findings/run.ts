import { userInfo } from 'node:os';
import { plural } from '../../../../processors/util/text.js';
import type { FindingStatus, ReviewStatus } from '../../../contracts/findings.js';
import { ServiceClient } from '../../../read/api/client.js';
import { safeJson } from '../../../read/reports/json.js';
import { prettyFindings } from '../../../read/reports/pretty-findings.js';
import { safeLine, styleFor } from '../../../read/reports/terminal.js';
import { UserError } from '../../../util/errors.js';

interface CommonOptions {
  readonly url: string;
  readonly format: 'pretty' | 'json';
}

type SameInApi =
  'rule' | 'ruleset' | 'severity' | 'tool' | 'service' | 'agent' | 'trajectory' | 'since' | 'until' | 'cursor';

export interface ListOptions extends CommonOptions, Readonly<Partial<Record<SameInApi, string>>> {
  readonly status: FindingStatus | 'all';
  readonly label: readonly string[];
  readonly id: readonly string[];
  /** `--version` is taken, by trailcheck's own. */
  readonly agentVersion?: string;
  readonly limit: number;
}

export interface ReviewOptions extends CommonOptions {
  readonly by?: string;
  readonly note?: string;
}

/** A misspelt name would otherwise look like a rule that never fails. A removed rule may still have findings. */
async function warnOfUnknownRule(service: ServiceClient, { rule, ruleset }: ListOptions): Promise<void> {
  if (rule === undefined && ruleset === undefined) return;
  const rules = await service.rules();
  if (rules.some((each) => each.id === (rule ?? each.id) && each.ruleset === (ruleset ?? each.ruleset))) return;
  process.stderr.write(`${safeLine(`warning: no loaded rule is named "${ruleset ?? '*'}/${rule ?? '*'}"`)}\n`);
}

export async function list(options: ListOptions): Promise<void> {
  const { url, format, status, label, id, agentVersion, limit, ...same } = options;
  const given = { ...same, status: status === 'all' ? undefined : status, version: agentVersion, id: id.join(',') };
  const query = new URLSearchParams(
    Object.entries(given).flatMap(([name, value]): [string, string][] => (value ? [[name, value]] : [])),
  );
  for (const each of label) query.append('label', each);

  const service = new ServiceClient(url);
  const page = await service.findings(query, limit);
  if (page.total === 0) await warnOfUnknownRule(service, options);
  process.stdout.write(
    format === 'json' ? `${safeJson(page, 2)}\n` : prettyFindings(page, status, styleFor(process.stdout)),
  );
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    throw new UserError('this user has no name here; say who reviews, with --by NAME');
  }
}

export async function review(status: ReviewStatus, ids: string[], options: ReviewOptions): Promise<void> {
  const { url, format, by = userName(), note } = options;
  const reply = await new ServiceClient(url).review({ ids, status, by, note });
  const done = `Marked ${plural(reply.findings.length, 'finding')} as ${status}, by ${safeLine(by)}.`;
  process.stdout.write(`${format === 'json' ? safeJson(reply, 2) : done}\n`);
}
