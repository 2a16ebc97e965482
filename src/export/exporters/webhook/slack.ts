/** Text from a trace goes only into plain-text blocks, where no markup applies. */

import type { Alert } from '../../../../processors/publishing/notices.js';
import { plural, shortened } from '../../../../processors/util/text.js';
import { findingUrl, inboxUrl } from '../../../../processors/views/links.js';
import type { Pace } from './burst-schedule.js';

/** Slack allows an incoming webhook one message a second. */
export const SLACK_PACE: Pace = { gapMs: 1000, quietMs: 2000, foldMs: 30_000 };

const EMOJI = { critical: '🔴', warning: '🟠', info: '🔵' };
const REVIEWED = { false_alarm: 'a false alarm', accepted: 'accepted' };
/** Escaping can make text five times as long, and Slack refuses a section of over 3000 characters. */
const MAX_MESSAGE_LENGTH = 590;
const MAX_NAME_LENGTH = 100;
/** A context block holds at most 10 elements, and the last is the link. */
const MAX_FACTS = 9;
const MAX_SHOWN = 3;

/** With these three escaped, no text can mention a person or a channel, or hide a link behind other words. */
const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

const plain = (text: string): object => ({ type: 'plain_text', text: escaped(text), emoji: false });
const markup = (text: string): object => ({ type: 'mrkdwn', text, verbatim: true });
const linkText = (url: string, words: string): string => `<${escaped(url).replaceAll('|', '%7C')}|${words}>`;
const link = (url: string, words: string): object => markup(linkText(url, words));
const section = (text: object): object => ({ type: 'section', text });

function textOf({ status, finding, review }: Alert): string {
  if (review)
    return `${review.by} marked as ${REVIEWED[review.status]}${review.note ? ` (${review.note})` : ''}: ${finding.message}`;
  if (status !== 'firing') return `Retracted: ${finding.message}`;
  return finding.blocked ? `Blocked: ${finding.message}` : finding.message;
}

function blocksOf(alert: Alert, pageUrl: string): object[] {
  const { finding, subject } = alert;
  const { service, agent, version, trajectoryId: trajectory } = subject;
  const facts = [...Object.entries({ service, agent, version, trajectory }), ...Object.entries(finding.labels ?? {})]
    .flatMap(([label, value]) => (value ? [plain(`${label}: ${shortened(value, MAX_NAME_LENGTH)}`)] : []))
    .slice(0, MAX_FACTS);
  const open = link(
    findingUrl(pageUrl, finding),
    finding.step === null ? 'Open the trajectory' : `Open step ${finding.step}`,
  );
  return [
    section(plain(shortened(textOf(alert), MAX_MESSAGE_LENGTH))),
    { type: 'context', elements: [...facts, open] },
  ];
}

function titleOf(newest: Alert, firing: readonly Alert[], ended: readonly Alert[]): string {
  const { ruleset, rule: id, severity } = newest.verdict;
  const rule = shortened(`${ruleset}/${id}`, MAX_NAME_LENGTH);
  const endings = `${plural(ended.length, 'alert')} ended`;
  if (firing.length > 0) {
    const failed = firing.length > 1 ? `failed ${plural(firing.length, 'time')}` : 'failed';
    const did = firing.every(({ finding }) => finding.blocked) ? `blocked ${plural(firing.length, 'call')}` : failed;
    return `${EMOJI[severity]} ${rule} ${did} (${severity})${ended.length > 0 ? `, and ${endings}` : ''}`;
  }
  if (ended.length > 1) return `✅ ${rule}: ${endings}`;
  return newest.review
    ? `✅ ${rule}: reviewed as ${REVIEWED[newest.review.status]}`
    : `✅ ${rule} no longer fails here`;
}

interface Digest {
  readonly title: string;
  /** The latest alert of each finding, with those that fire first. */
  readonly latest: readonly Alert[];
  readonly inbox: string;
}

function digestOf(alerts: readonly Alert[], pageUrl: string): Digest {
  const newest = alerts.at(-1) as Alert;
  const latest = [...new Map(alerts.map((alert) => [alert.finding.id, alert])).values()];
  const firing = latest.filter(({ status }) => status === 'firing');
  const ended = latest.filter(({ status }) => status !== 'firing');
  return {
    title: escaped(titleOf(newest, firing, ended)),
    latest: [...firing, ...ended],
    inbox: inboxUrl(pageUrl, newest.verdict.ruleset, newest.verdict.rule),
  };
}

/** Stands in for a message that was refused. It has no blocks, and nothing from a trace, to object to. */
export function bareSlackMessage(alerts: readonly Alert[], pageUrl: string): object {
  const { title, inbox } = digestOf(alerts, pageUrl);
  return { text: `${title}\n${linkText(inbox, 'Open the inbox')}`, unfurl_links: false, unfurl_media: false };
}

/** One message for one or more alerts of one rule, oldest first. */
export function slackMessage(alerts: readonly Alert[], pageUrl: string): object {
  const { title, latest, inbox } = digestOf(alerts, pageUrl);
  const shown = latest.slice(0, MAX_SHOWN);
  const more =
    latest.length > shown.length ? `${plural(latest.length - shown.length, 'more is', 'more are')} not shown. ` : '';
  return {
    // A notification shows this text. Slack reads it as markup, so it holds nothing from the trace.
    text: title,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      section(markup(`*${title}*`)),
      ...shown.flatMap((alert) => blocksOf(alert, pageUrl)),
      ...(latest.length > 1 ? [section(link(inbox, `${more}Open the inbox`))] : []),
    ],
  };
}
